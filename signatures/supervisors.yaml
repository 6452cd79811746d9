# What systemd, the kernel, Kubernetes, Docker, supervisord and pm2 say about a service.
- fact: exit_reported
  role: exited
  reads_quotes: true
  match:
    - '(?P<unit>\S+): (?:main|control) process exited, code=(?:exited,? status=(?P<code>\d+)|(?:killed|dumped),? status=(?P<signal>\d+))'
    - '(?P<unit>\S+\.service): (?:succeeded|deactivated successfully)\.'
    - '\bexited: (?P<unit>\S+) \((?:exit status (?P<code>\d+)|terminated by (?P<signal>sig\w+))'
    - '\bapp \[(?P<unit>[^:\]]+)\S* exited with code \[(?:(?P<code>\d+)\]|\w*\] via signal \[(?P<signal>\w+))'
    - '^(?P<unit>[\w.-]+) exited with (?:code|status) (?P<code>\d+)'
  examples:
    - {line: 'app.service: Main process exited, code=dumped, status=11/SEGV', unit: app.service, signal: 11}
    - 'app.service: Deactivated successfully.'
    - {line: 'INFO exited: celery-main (terminated by SIGKILL; not expected)', signal: SIGKILL}
    - {line: 'App [app:0] exited with code [1] via signal [SIGINT]', code: 1}
    - {line: 'db-1 exited with code 137', code: 137}

- id: supervisors.last_state
  fact: exit_reported
  match:
    - '\b(?:main pid|process): \d+ .*\(code=(?:exited, status=(?P<code>\d+)|(?:killed|dumped), signal=(?P<signal>\w+))'
    - '^"?exit ?code"?: +(?P<code>\d+),?$'
  examples:
    - {line: '   Main PID: 98303 (code=exited, status=203/EXEC)', code: 203}
    - {line: '      Exit Code:    137', code: 137}

- fact: launched
  role: launched
  reads_quotes: true
  match:
    - '^(?:started|starting) \S.*\.$|\bscheduled restart job|\bscheduling restart'
    - '\bspawned: \S+ with pid|\bapp \[\S+\] starting in'
  examples:
    - 'Nov 09 10:59:53 host1 systemd[1]: Started Miniflux Feed Reader.'
    - "INFO spawned: 'celery-main' with pid 453"

- fact: stop_requested
  role: stop_requested
  reads_quotes: true
  match: '^stopping [^:]*\.\.\.$'
  exclude: '^stopping [a-z]+ (?:manager|discovery|thread|worker)|\b(?:manager|thread|worker)\.\.\.$'
  examples: ['Aug 31 14:31:31 host1 systemd: Stopping OSCARS backend service process...']

- fact: restart_counter
  match: '\b(?:restart counter is at|restart count:) +(?P<count>\d+)|too many unstable restarts \((?P<count>\d+)'
  examples:
    - {line: 'miniflux.service: Scheduled restart job, restart counter is at 3.', count: 3}
    - {line: '    Restart Count:  5', count: 5}

- fact: gave_up
  reads_quotes: true
  match: '\b(?:start request repeated too quickly|start-limit-hit|crashloopbackoff|back-off restarting failed container|too many start retries|too many unstable restarts)'
  examples:
    - "power-monitor.service: Failed with result 'start-limit-hit'."
    - '      Reason:       CrashLoopBackOff'

- fact: oom_killed
  cause: process.oom
  weight: 96
  any_level: true
  match:
    - '\bout of memory: kill(?:ed)? process (?P<victim_pid>\d+) \((?P<victim>[^)]+)'
    - '\b(?:oom[-_ ]?kill(?:ed)?\b|killed by the oom killer|systemd-oomd killed|^oom$)'
    - '\b(?:exceeds --max-memory-restart|low on resource: memory|memory limit exceeded)'
  exclude: 'oom_?kill\w*\W+(?:false|0)\b|oom-kill-disable|oom kill disable'
  says: ['The kernel killed {victim} for lack of memory', 'It was killed for using too much memory']
  examples:
    - {line: 'kernel: Memory cgroup out of memory: Killed process 4242 (node)', victim: node}
    - "app.service: Failed with result 'oom-kill'."
    - '      Reason:       OOMKilled'
    - '[PM2][WORKER] Process 0 restarted because it exceeds --max-memory-restart value'
  counterexamples: ['"OOMKilled": false,']

- fact: watchdog_fired
  cause: process.hang
  weight: 92
  any_level: true
  match:
    - '\b(?:watchdog (?:timeout|expired|triggered)|result\W+(?:watchdog|timeout)\b|\w*hangwatchdog|(?:start|stop)\S* (?:operation )?timed out\. (?:terminating|killing))'
    - '\b(?:heartbeat (?:timeout|timed out|stale|missed|lost)|missed heartbeat|worker timeout\b|failed liveness probe|blocked for more than \d+ seconds)'
  says: 'It stopped responding, and a watchdog noticed'
  examples:
    - 'app.service: Watchdog timeout (limit 30s)!'
    - '[guard] heartbeat stale for pid=19567 (ipc: ipc: empty ACK), treating as hang, SIGKILL'
    - '[22] [CRITICAL] WORKER TIMEOUT (pid:34)'
    - 'INFO: task app:2918 blocked for more than 120 seconds.'

# Low, since a check also waits in vain for a service that is waiting for its own upstream.
- fact: health_check_unanswered
  cause: process.hang
  weight: 58
  match: '^health check (?:failed: )?timed out'
  says: 'It does not answer its health check'
  examples: ['health check failed: timed out after 10 s']

- fact: child_killed
  cause: process.killed
  weight: 72
  any_level: true
  match: '\b(?:(?:killed|terminated|exited|died) (?:by|on|with|due to) signal:? (?:9\b|sigkill|killed)|was sent sigkill|signal 9 \(sigkill\)|signal: killed|terminated by sigkill)|\d killed +\S|^killed$'
  exclude: '\bstopped: '
  examples:
    - 'DAMN ! worker 2 (pid: 178) died, killed by signal 9 :( trying respawn ...'

- fact: unit_user_missing
  cause: config.invalid
  weight: 90
  match: '\b(?:failed to determine (?:user|group) credentials|failed at step (?:user|group|chdir|namespace)\b|failed to load environment files|bad unit file setting)'
  says: 'The unit names a user, group, folder or file that does not exist'
  advice: 'Compare the unit with this machine: `systemctl cat UNIT`, `systemd-analyze verify UNIT`.'
  examples: ['miniflux.service: Failed to determine user credentials: No such process']

- fact: cannot_execute
  cause: host.missing_dependency
  weight: 90
  any_level: true
  match:
    - '\b(?:failed at step exec spawning|failed to locate executable) (?P<missing>\S+): (?:no such|exec format)'
    - '\b(?:executable file not found|can''t find command|script not found|could not select device driver)|^exec \S+: no such file'
  examples:
    - {line: 'app.service: Failed at step EXEC spawning /srv/app/app: No such file or directory', missing: /srv/app/app}
    - 'exec: "appd": executable file not found in $PATH'

- fact: evicted_for_disk
  cause: host.disk_full
  weight: 90
  any_level: true
  match: '\b(?:low on resource: ephemeral-storage|had condition: \[diskpressure)'
  examples: ['The node was low on resource: ephemeral-storage.']
