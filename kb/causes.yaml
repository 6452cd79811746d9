# Each cause with its default branch and what an operator should check. In a list of sentences, the first whose {fields}
# are all known is used; a step with none is left out.
- cause: config.db_corrupt
  branch: restore_config
  says: The config database is damaged
  advice:
    - Stop the service first, and move the database aside together with its -wal and -shm files.
    - ['Without a backup, save what is readable: `sqlite3 {path} .recover`.']

- cause: config.db_missing
  branch: restore_config
  says: The config database is gone or empty
  advice: Restore it before the next start, which would fill it with defaults and overwrite the saved LLM settings.

- cause: config.source_invalid
  branch: restore_config
  says: An LLM source in the config database is incomplete
  advice:
    - ['Or set {key} to a valid value. Check: `diag db {path}`.', 'See which field is wrong: `diag db CONFIG_DB`.']

- cause: config.invalid
  branch: restore_config
  says: Its configuration is wrong or incomplete
  advice:
    - Correct what the message names. If nothing was edited, an upgrade may have changed what the program accepts.
    - Run the program's own config test, if it has one, before restarting.

- cause: network.dns
  branch: restore_network
  says: ['The name {host} does not resolve', 'Names do not resolve']
  advice:
    - ['Check: `getent hosts {host}`.', 'Check the name that it looks up: `getent hosts NAME`.']
    - 'If other names fail too, check the name servers in /etc/resolv.conf or `resolvectl status`.'

- cause: network.proxy
  branch: restore_network
  says: ['The proxy at {address}:{port} does not work', 'The proxy does not work']
  advice:
    - "See the service's own proxy settings: `tr '\\0' '\\n' </proc/PID/environ | grep -i proxy`."
    - Start the proxy, correct its address or credentials, or exempt the host in NO_PROXY.

- cause: network.hosts
  branch: restore_network
  says: A hosts entry sends traffic to the wrong place
  advice: [['Check: `getent hosts {host}`.', 'Check the entries in /etc/hosts.']]

- cause: network.tls
  branch: call_operator
  says: A certificate or TLS handshake fails
  advice:
    - ['See the chain: `openssl s_client -showcerts -connect {host}:443 </dev/null`.', 'See the chain: `openssl s_client -showcerts -connect HOST:PORT </dev/null`.']
    - Install the missing CA, or correct the name, scheme or certificate. Do not turn verification off.

- cause: network.unreachable
  branch: wait_upstream
  says: ['There is no route to {address}', 'The network is unreachable']
  advice:
    - ['If it lasts, check the route and the link: `ip route get {address}`, `ip -brief link`.', 'If it lasts, check `ip route` and `ip -brief link`.']

- cause: upstream.down
  branch: wait_upstream
  says: A service that it needs is down
  advice:
    - ['Probe it: `nc -vz {host} {port}`.', 'Probe it: `nc -vz {address} {port}`.', 'Probe it: `curl -sSI https://{host}/`.', 'Check that service and its status page.']

- cause: upstream.auth
  branch: call_operator
  says: A service that it needs rejects its credentials
  advice:
    - Check whether the key or password expired, was rotated or lost its rights; then set a valid one and reload.
    - Do not retry in a loop, which can lock the account.

- cause: upstream.rate_limited
  branch: wait_upstream
  says: A service that it needs is limiting it
  advice: If it lasts, lower the request rate or concurrency, or raise the limit.

- cause: process.oom
  branch: rebuild_worker
  says: It ran out of memory
  advice:
    - 'Compare its need with its limit: `systemctl show -p MemoryMax -p MemoryPeak UNIT`, `free -h`.'
    - If its use only ever grows, it leaks. Otherwise raise the limit or lower its caches.

- cause: process.panic
  branch: rebuild_worker
  says: It crashed on an unhandled error
  suggest: true   # knowing that it is a bug is not knowing the fix, so similar cases are always shown
  advice: Keep the trace and report it. If it began with an upgrade, go back to the previous version.

- cause: process.segfault
  branch: rebuild_worker
  says: ['It crashed in native code ({signal})', 'It crashed in native code']
  advice:
    - 'Get the backtrace: `coredumpctl info -1`.'
    - Suspect a recently upgraded native library, or a binary built for a newer processor.

- cause: process.hang
  branch: rebuild_worker
  says: It stopped responding
  advice: 'If it still runs, save its stacks first: `gdb -batch -ex "thread apply all bt" -p PID`.'

- cause: process.killed
  branch: rebuild_worker
  says: ['It was killed by {signal}, and nothing says why', 'It was killed from outside, and nothing says why']
  advice:
    - 'Rule out the OOM killer: `journalctl -k -g "out of memory"`.'
    - Then look for a supervisor's timeout, a deploy or a person.

- cause: host.disk_full
  branch: call_operator
  says: ['The disk holding {path} is full', 'The disk is full']
  advice:
    - ['Check space and inodes: `df -h {path}`, `df -i {path}`.', 'Check space and inodes: `df -h`, `df -i`.']
    - 'Free some, then restart. Deleted files that are still open hold space too: `lsof +L1`.'

- cause: host.limit
  branch: call_operator
  says: It reached a system limit
  advice: 'Compare what the message asks for with `cat /proc/PID/limits` and `sysctl -a`, then raise that limit.'

- cause: host.port_in_use
  branch: call_operator
  says: ['Port {port} is already in use', 'Its listen address is already in use']
  advice:
    - ['See who holds it: `ss -ltunp sport = :{port}`.', 'See who holds it: `ss -ltunp`.']
    - Stop that process, often an older copy of this one, or choose another port.

- cause: host.permission
  branch: call_operator
  says: ['It may not use {path}', 'It lacks a permission']
  advice:
    - ["Compare the owner and mode along the path with the service's user: `namei -l {path}`.", "Compare the owner and mode of its files with the service's user."]
    - 'If those are right, look for a denial by SELinux or AppArmor: `journalctl -k -g denied`.'

- cause: host.missing_dependency
  branch: call_operator
  says: ['{missing} is not installed, or not where it looks', 'Something that it needs is missing or of the wrong version']
  advice:
    - ["Install {missing} where the service's own user and environment find it.", "Install it where the service's own user and environment find it."]

- cause: host.lock_held
  branch: call_operator
  says: ['Another process holds the lock on {path}', 'Another process holds its lock']
  advice:
    - ['See who: `fuser -v {path}`, `lslocks`.', 'See who: `lslocks`.']
    - Remove a lock or pid file only once you are sure that its owner is gone.

- cause: data.corrupt
  branch: call_operator
  says: ['Its data is damaged ({path})', 'Its data is damaged']
  advice:
    - Stop restarting it, and copy the data folder before any repair.
    - "Restore a backup or use the program's repair tool. Check `dmesg` and `df -h` for what caused it."

- cause: none
  branch: none
  says: Nothing is wrong
  advice: Nothing.

- cause: unknown
  branch: escalate
  says: The evidence does not show the cause
  advice: If it comes back, keep its stderr and exit status, and raise the log level.
