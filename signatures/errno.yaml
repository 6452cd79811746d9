# One signature for each errno that kills services, in the spellings of glibc, musl, Go, Node, the JVM, Erlang, Ruby,
# Rust, PHP, .NET and Winsock. A bare number counts because the text beside it may be translated.
- fact: no_space
  cause: host.disk_full
  weight: 93
  extract: path
  match:
    - '\b(?:no space left on device|not enough space on the disk|dis[kc] quota exceeded|dis[kc] (?:is )?full|out of disk space)'
    - '\b(?:enospc|edquot|storagefull)\b'
    - '\b(?:errno|os error|errcode)\W{1,3}(?:28|122)\b'
    - '\b(?:insufficient|not enough|no) (?:free )?(?:disk|storage) space|\bdisk space is (?:too )?low'
  exclude: 'inotify|file watchers|semget|shmget'
  examples:
    - {line: 'write /srv/app/data/wal/0001: no space left on device', path: /srv/app/data/wal/0001}
    - 'Error: ENOSPC: no space left on device, write'
    - 'Error writing file (Errcode: 28 "No space left on device")'
    - 'Error: Disk space is too low!'
  counterexamples: ['ENOSPC: System limit for number of file watchers reached']

- fact: file_too_large
  cause: host.disk_full
  weight: 70
  match: '\b(?:efbig\b|file too large|short write while writing|file size limit exceeded)'
  says: 'A write was cut short, as happens on a full disk or at a file size limit'
  examples: ['# Short write while writing to the AOF file: (nwritten=81, expected=144)']

- fact: too_many_files
  cause: host.limit
  weight: 92
  match:
    - '\b(?:too many open files|no file descriptors available|file table overflow|out of file descriptors|e[mn]file\b)'
    - '\b(?:errno|os error|errcode)\W{1,3}24\b'
  says: 'It ran out of file descriptors'
  advice:
    - 'Compare use and limit: `ls /proc/PID/fd | wc -l`, `grep "open files" /proc/PID/limits`.'
    - 'If the count only grows, it leaks descriptors. Otherwise raise LimitNOFILE= or ulimit -n.'
  examples:
    - "OSError: [Errno 24] Too many open files: '/srv/app/data/seg-0428.idx'"

- fact: inotify_limit
  cause: host.limit
  weight: 94
  match: '\b(?:number of (?:inotify|file watchers)|inotify (?:watch|instance) limit|inotify\w*\W.*(?:no space left|too many open))'
  says: 'The inotify limit is reached'
  advice: 'Raise it: `sysctl fs.inotify.max_user_watches fs.inotify.max_user_instances` shows the present values.'
  examples:
    - 'System.IO.IOException: The configured user limit (128) on the number of inotify instances has been reached'
    - 'Error: ENOSPC: System limit for number of file watchers reached'

- fact: cannot_spawn
  cause: host.limit
  weight: 92
  match:
    - '\b(?:can''t (?:start new|create) thread|unable to create (?:new )?native thread|failed to create (?:new os|scheduler) thread|thread exhaustion|failed to spawn thread|fork rejected by pids controller)'
    - '(?:fork|pthread_create|thread|spawn|clone)\b.*(?:resource temporarily unavailable|\beagain\b)'
  exclude: '\block\b'
  says: 'It cannot start another thread or process'
  advice: 'Check the limits: `systemctl show -p TasksMax -p TasksCurrent UNIT`, `ulimit -u`, `sysctl kernel.threads-max`.'
  examples:
    - "RuntimeError: can't start new thread"
    - 'bash: fork: retry: Resource temporarily unavailable'

- fact: limit_too_low
  cause: host.limit
  weight: 84
  match:
    - '\b(?:max_map_count|file descriptors|max number of threads)\b.* is too low|\bmemory is not locked|\bfailed to lock memory|\bsystem_limit\b'
    - '\b(?:cannot|can''t|failed to|unable to|could not) (?:set|raise|increase) .*(?:rlimit|fd limit|open files|file limit)'
  says: 'A system limit is lower than it needs'
  examples:
    - 'max virtual memory areas vm.max_map_count [65530] is too low, increase to at least [262144]'
    - 'failed to set rlimit for open files. Try starting as root or requesting smaller maxconns value.'

- fact: no_memory
  cause: process.oom
  weight: 88
  match:
    - '\b(?:out of memory|not enough memory|insufficient memory|enomem\b|memory exhausted)'
    - '\b(?:cannot|can''t|could ?n[o'']t|failed to|unable to) allocate (?:\S+ ){0,3}(?:memory|bytes|buffer)'
    - '\b(?:errno|os error|errcode)\W{1,3}12\b'
  exclude: 'native thread|lock memory|\bperhaps out of'
  examples:
    - 'fatal error: runtime: out of memory'
    - 'OSError: [Errno 12] Cannot allocate memory'
    - 'eheap_alloc: Cannot allocate 367904368 bytes of memory (of type "old_heap").'

- fact: access_denied
  cause: host.permission
  weight: 88
  extract: path
  match:
    - '\b(?:permission denied|eacces\b|file access denied|access to the path .* is denied|forbidden by its access permissions|socketexception \(10013)'
    - '\bnio\.file\.accessdeniedexception|\bavc: +denied|\bapparmor="denied"'
    - '\b(?:errno|os error|errcode)\W{1,3}13\b'
  exclude: 'permission denied (?:\(publickey|for (?:table|schema|database|relation|sequence))|permissive=1|\b403\b'
  examples:
    - {line: 'open /srv/app/conf/relay.json: permission denied', path: /srv/app/conf/relay.json}
    - 'java.nio.file.AccessDeniedException: /srv/app/data'
    - 'PermissionError: [Errno 13] Permission denied'
  counterexamples: ['git@example.com: Permission denied (publickey).']

- fact: not_permitted
  cause: host.permission
  weight: 80
  extract: path
  match: '\b(?:operation not permitted|eperm\b)'
  says: ['It lacks a privilege for {path}', 'It lacks a privilege: a capability, or a call that a sandbox forbids']
  examples: ['chown /srv/app/data: operation not permitted']

- fact: thread_forbidden
  cause: host.permission
  weight: 95
  any_level: true
  match: '\bpthread_create failed\W+(?:eperm|operation not permitted)'
  says: 'A sandbox forbids it to create threads'
  advice: 'Update the container runtime and libseccomp: old seccomp profiles refuse the clone3 call.'
  examples: ['Failed to start thread "GC Thread#0" - pthread_create failed (EPERM) for attributes: stacksize: 1024k']

- fact: read_only
  cause: host.permission
  weight: 89
  extract: path
  match: '\b(?:read-only file ?system|erofs\b|(?:errno|os error)\W{1,3}30\b)'
  says: ['{path} is on a read-only file system', 'The file system is read-only']
  advice:
    - ['See how it is mounted: `findmnt -T {path}`.', 'See what is mounted read-only: `findmnt -O ro`.']
    - 'If it should be writable, look for disk errors in `dmesg`, and at ProtectSystem= and ReadWritePaths=.'
  examples: ['mkdir /srv/app/data: read-only file system']

- fact: bind_failed
  cause: host.port_in_use
  weight: 93
  extract: [port, address]
  match:
    - '\b(?:address (?:already )?in use|eaddrinuse|addrinuse|only one usage of each socket)\b'
    - '\b(?:errno|os error|errcode|winerror|socketexception)\W{1,3}(?:98|10048)\b'
    - '\bport (?:\S+ )?(?:is |was )?(?:already (?:in use|allocated)|in use)|\balready listening on a port|\bis in use by another node|\banother server running on port'
  examples:
    - {line: 'listen tcp :8080: bind: address already in use', port: 8080}
    - 'OSError: [Errno 98] Address already in use'
    - {line: 'Web server failed to start. Port 8080 was already in use.', port: 8080}
  counterexamples: ['the address in user profile 7 was updated']

- fact: address_not_local
  cause: config.invalid
  weight: 84
  extract: [port, address]
  match: '\b(?:can(?:no|'')t assign requested address|address not available|eaddrnotavail)\b'
  exclude: '\b(?:connect|dial)\b'
  says: ['It listens on {address}, which this machine does not have', 'It listens on an address that this machine does not have']
  advice: 'Compare its listen address with `ip -brief address`.'
  examples: [{line: 'Error: listen EADDRNOTAVAIL: address not available 192.0.2.1:80', address: 192.0.2.1}]

- fact: connect_failed
  cause: upstream.down
  weight: 84
  extract: [host, address, port]
  match:
    - '\b(?:(?:err_)?connection[ _]?refused|econnrefused|actively refused|connection to \S+ refused)'
    - '\b(?:errno|os error|error|winerror)\W{1,3}(?:111|10061)\b'
  says:
    - '{host} refuses connections on port {port}'
    - '{address} refuses connections on port {port}'
    - 'A service that it needs refuses connections'
  examples:
    - {line: 'dial tcp 203.0.113.20:443: connect: connection refused', address: 203.0.113.20, port: 443}
    - 'redis.exceptions.ConnectionError: Error 111 connecting to api.example.com:81. Connection refused.'

- fact: connection_dropped
  cause: upstream.down
  weight: 70
  extract: [host, address, port]
  match: '\b(?:connection reset|econnreset)\b'
  says: ['{host} drops the connection', 'A service that it needs drops the connection']
  examples: ['java.net.SocketException: Connection reset']

- fact: connect_timed_out
  cause: upstream.down
  weight: 76
  extract: [host, address, port]
  match: '\b(?:(?:connection|connect|operation) timed out|etimedout|i/o timeout|did not properly respond after)\b'
  says: ['{host} does not answer in time', '{address} does not answer in time', 'A service that it needs does not answer in time']
  examples: ['dial tcp 203.0.113.20:443: i/o timeout']

- fact: unreachable
  cause: network.unreachable
  weight: 89
  extract: [host, address, port]
  match:
    - '\b(?:no route to host|(?:network|host) (?:is )?unreachable|network is down|to an unreachable (?:network|host)|err_(?:internet_disconnected|address_unreachable)|e(?:host|net)unreach|enetdown|noroutetohostexception)\b'
    - '\b(?:errno|os error)\W{1,3}(?:100|101|113)\b'
  examples:
    - {line: 'dial tcp 10.77.0.2:443: connect: no route to host', address: 10.77.0.2}
    - "OSError: [Errno 113] Connect call failed ('10.77.0.2', 443)"

- fact: wrong_executable
  cause: host.missing_dependency
  weight: 90
  extract: path
  match: '\b(?:exec format error|enoexec\b|cannot execute: required file not found|bad interpreter)'
  says: 'The program was built for another processor, or its interpreter is missing'
  advice: [['Compare `file {path}` with `uname -m`.', 'Compare `file PROGRAM` with `uname -m`.']]
  examples: ['bash: line 1: ./e: cannot execute binary file: Exec format error']

- fact: storage_damaged
  cause: data.corrupt
  weight: 66
  extract: path
  match: '\b(?:structure needs cleaning|input/output error|euclean\b)'
  says: 'The file system or the disk under it returns errors'
  advice: 'Look for disk errors in `dmesg` before any repair, and copy what is still readable.'
  examples: ['read /srv/app/data/db: input/output error']

- fact: program_file_missing
  cause: host.missing_dependency
  weight: 76
  match: '(?<![\w./-])(?P<missing>/[\w./-]*(?:(?:bin|libexec)/[\w.-]+|\.(?:so[.\d]*|jar|node|exe|dll)))\W+(?:2\W+)?no such file'
  examples: [{line: 'FATAL: redirect_program /srv/app/bin/rewrite: (2) No such file or directory', missing: /srv/app/bin/rewrite}]

# Any file may be missing for any reason. At start it is usually one that the config names.
- fact: file_missing
  cause: config.invalid
  weight: 44
  vague: true
  says: ['A file that it needs, {path}, does not exist', 'A file that it needs does not exist']
  extract: path
  match: '\b(?:no such file or directory|cannot find the (?:file|path) specified|enoent\b|filenotfounde|nosuchfileexception)'
  examples: [{line: 'open /srv/app/etc/site.key: no such file or directory', path: /srv/app/etc/site.key}]
