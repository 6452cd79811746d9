- branch: restore_config
  says: Put back the last good config, then reload or restart.
  restores: true
  advice:
    - ['Undo the change to {targets}, or put back the last good copy; then restart.']

- branch: restore_network
  says: Put back resolver, hosts and proxy settings, then restart.
  restores: true
  advice:
    - ['Undo the change to {targets}, or put back the last good copy; then restart.']

- branch: rebuild_worker
  says: Restart; never touch config.
  advice: Restart it. Leave its config as it is.

- branch: wait_upstream
  says: Back off and probe again.
  advice: Wait and try again with a growing delay. Restarting or changing config here will not help.

- branch: call_operator
  says: Work through a checklist; nothing is changed automatically.

- branch: escalate
  says: Hand it to someone, or something, that can look further.

- branch: none
  says: Do nothing.
