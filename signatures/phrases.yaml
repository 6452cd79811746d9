# How programs put a failure in their own words, without an errno. These are loose, so they weigh little: they decide only
# where nothing more exact matches, and never with a confidence that invites automatic action. Being `vague`,
# they are left out of log-scan's counts.
- fact: short_of_space
  cause: host.disk_full
  weight: 74
  vague: true
  extract: path
  match: '\b(?:(?:not enough|insufficient|out of|no more|low on) (?:free |available )?(?:disk |storage )?space|(?:storage|file ?system|partition|volume) (?:is )?full|low disk|free space .*(?:below|less than)|(?:below|less than) .*free (?:disk )?space|0 bytes left|disk space is insufficient|disk resource limit alarm set)'
  exclude: 'heap|address space|buffer space|swap space'
  examples: ['Journal directory </usr/share/graylog/data/journal> has not enough free space (4387 MB)']

- fact: held_by_another
  cause: host.lock_held
  weight: 70
  vague: true
  extract: path
  match:
    - '\b(?:another|other) (?:\w+ ){0,2}(?:instance|process|copy|daemon|master)\b|\balready (?:be running|started|locked|opened|active|listen)'
    - '\b(?:(?:is|are) locked|locked by|lock(?:ing|file| file)? (?:\S+ )?(?:failed|exists|timeout|timed out|is held)|pid ?file (?:\S+ )?(?:already )?exists|wouldblock|resource busy|flock\b)|(?:db\d?|store|database|index)\b.*: resource temporarily unavailable'
  exclude: 'account|user|permission denied|no such file'
  examples:
    - 'ERROR: Another FPM instance seems to already listen on /run/app/fpm.sock'
    - 'Error: "WouldBlock"'

- fact: cannot_listen
  cause: host.port_in_use
  weight: 56
  vague: true
  extract: [port, address]
  match: '\b(?:cannot|can''t|could ?n[o'']t|failed to|unable to) (?:bind|listen)\b(?! prop| to ldap)'
  exclude: 'invalid argument'
  says: ['It cannot listen on port {port}, which is probably taken', 'It cannot listen, probably because its address is taken']
  examples: ['Cannot bind any address.']

- fact: listen_address_invalid
  cause: config.invalid
  weight: 72
  vague: true
  extract: [port, address]
  match: '\b(?:bind|listen)\b.*(?:invalid argument|invalid port|missing port|address family not supported)'
  says: 'Its listen address cannot be used on this machine'
  examples: ['listen udp [fe80::1:2]:53: bind: invalid argument']

- fact: stuck
  cause: process.hang
  weight: 78
  vague: true
  match:
    - '\b(?:(?:worker|child|execution|script|event loop|main loop|main thread)\b(?: \S+){0,4} (?:timed out|timeout|stuck|hung|blocked for|unresponsive|not responding|stalled)|timed out worker|failed to check in|no heartbeat|harakiri on worker)'
    - '\b(?:deadlock(?:ed)?|stuck for|appears to be (?:stuck|hung)|soft lockup|time ?limit ?(?:\(\w+\) )?exceeded|unresponsive)\b'
  exclude: 'connect|upstream|\bhttp\b|transaction|sql'
  examples:
    - '[16] ! Terminating timed out worker (worker failed to check in within 3 seconds): 27'
    - 'watchdog: BUG: soft lockup - CPU#1 stuck for 22s!'

- fact: tls_trouble
  cause: network.tls
  weight: 68
  vague: true
  extract: host
  match:
    - '\b(?:certificate|cert|private key)\b.*\b(?:not match|n''t match|mismatch|invalid|expired|untrusted|not trusted|revoked|different cert)'
    - '\b(?:(?:ssl|tls)[ _]?(?:error|exception|alert)|(?:bad|invalid|unknown|untrusted) (?:certificate|ca)\b|handshake (?:fail|error)|ssl routines|(?:initialize|load) (?:ssl|tls)|verify (?:error|fail))'
  exclude: 'timed? ?out|within \d+ seconds'
  examples:
    - 'AH02565: Certificate and private key www.example.net:443:0 from /srv/tls/a.crt and /srv/tls/a.key do not match'
    - 'VERIFY ERROR: depth=0, error=unsupported certificate purpose'

- fact: not_let_in
  cause: upstream.auth
  weight: 68
  vague: true
  extract: host
  match:
    - '\b(?:unauthori[sz]ed|unauthenticated|(?:invalid|expired|revoked) (?:access |auth |bearer |api )?token|\w*token (?:is |has |was )?(?:invalid|expired|revoked|not accepted|rejected)|(?:bad|invalid) signature|signature (?:mismatch|does not match)|tsig (?:indicates error|verify failure)|verify tsig|auth_fail\w+|\w*bind\w* failed \(49|must be owner of|permission denied for (?:table|schema|database|relation))\b'
    - '\b(?:auth(?:entication|orization)?|login|credentials)\b(?: \S+){0,3} (?:failed|failure|rejected|denied|invalid|violation|required)|\b(?:failed|unable) to (?:authenticate|log ?in)\b'
  examples:
    - 'Error: unauthorized: authentication required'
    - 'ERROR failed to authenticate with the broker'

- fact: lookup_trouble
  cause: network.dns
  weight: 74
  vague: true
  extract: host
  match:
    - '\b(?:error resolving|(?:resolv(?:e|ing)|resolution|dns (?:query|lookup|request))\b(?: \S+){0,3} (?:fail|error|timed out)|(?:not|n''t) (?:be )?resolv(?:ed|able)|servfail|dns time(?:d )?out)'
    - '\b(?:error|reason|failed|status)\W.*\bnxdomain\b|\bnon-existing domain'
  exclude: 'placeholder|dependenc|module|symbol|bean|variable|path|import'
  examples:
    - 'Warning: Error resolving bridge address.'
    - 'Connection failed: {error,nxdomain}'

- fact: dependency_unavailable
  cause: upstream.down
  weight: 66
  vague: true
  extract: [host, address, port]
  match:
    - '\b(?:backend|upstream|server|database|broker|peer|node|endpoint|host|service)\b(?:(?: \S+){0,7} is down|(?: \S+){0,2} (?:is )?(?:not available|not reachable|dead|sick))\b'
    - '\b(?:connect(?:ion|ing)?(?:\(\))?(?: (?:to|with) \S+(?: \S+){0,2})? (?:failed|error|failure|lost|timeout)|timed? ?out (?:while )?(?:waiting for|connecting|contacting))\b'
  examples:
    - 'Server api/app1 is DOWN, reason: Layer4 connection problem'
    - 'Timeout contacting cluster nodes'

- fact: short_of_memory
  cause: process.oom
  weight: 72
  vague: true
  match: '\b(?:(?:malloc|calloc|realloc|mmap|allocation)(?:\(\S*\))? (?:\S+ ){0,2}fail|memory (?:limit|quota|usage)\b.*(?:exceed|reached)|oom\b(?!_|-score| score)|low on memory|(?:free|available) (?:gpu )?memory .*less than)'
  exclude: 'short read'
  examples: ['OOM command not allowed when used memory > maxmemory']

- fact: part_missing
  cause: host.missing_dependency
  weight: 72
  vague: true
  match:
    - '\b(?:module|plugin|library|driver|executable|binary|extension|package|interpreter|runtime)\b(?: \S+){0,2} (?:not found|(?:is )?not installed|(?:is )?missing|could not be (?:loaded|found)|does not exist)'
    - '\b(?:(?:cannot|can''t|could ?n[o'']t|failed to|unable to) (?:load|find|locate) (?:the )?(?:\w+ )?(?:module|plugin|library|driver|executable|binary|extension)|not found in \W?path|requires (?:python|node|java|php|ruby)\b|version \S+ is too (?:old|new)|minimum (?:supported|required) .*version)'
  examples:
    - 'Error: ffmpeg executable not found'
    - "PHP Warning:  PHP Startup: Unable to load dynamic library 'redis.so'"

- fact: limit_reached
  cause: host.limit
  weight: 68
  vague: true
  match: '\b(?:too many (?:processes|threads|files|sockets)|(?:file descriptors?|open files?|ulimit|rlimit\w*|nofile|fd limit|process limit)\b.*\b(?:exceeded|reached|too low|exhausted|not enough)|ran out of (?:file|socket)|no buffer space available)'
  examples: ['file descriptor limit exceeded']

- fact: lacks_privilege
  cause: host.permission
  weight: 70
  vague: true
  extract: path
  match: '\b(?:not (?:the )?(?:superuser|root)\b|(?:must|needs? to) (?:be )?(?:(?:run|started) as )?root|(?:insufficient|missing|no) (?:write |read )?(?:permissions?|privileges?)|not owned by|(?:does not|doesn''t) have (?:\w+ )?permissions?|world[- ](?:writable|readable)|check (?:the )?(?:file )?permissions|access (?:is )?denied)'
  exclude: 'for user|\b40[13]\b'
  examples: ['ERROR: this program must be run as root']

- fact: store_unusable
  cause: data.corrupt
  weight: 66
  vague: true
  extract: path
  match:
    - '\b(?:database|db|index|journal|wal|snapshot|segment|store|state|metadata|data) ?(?:file|files|log|header)?\b(?: \S+){0,2} (?:is |are )?(?:malformed|truncated|inconsistent|incompatible|unreadable|broken)'
    - '\b(?:(?:chunk|block|segment) (?:\d+ )?not found|(?:failed|unable) to (?:replay|recover|restore)|(?:invalid|bad|malformed|truncated) (?:db|database|journal|wal|snapshot|segment|record|page|block|index file|file header|file format))\b'
  examples:
    - 'Error: the journal is truncated'
    - 'Error: Unable to restore persistent database.'

- fact: input_cut_short
  cause: data.corrupt
  weight: 44
  vague: true
  extract: path
  match: '\b(?:unexpected (?:eof|end of (?:file|data|stream))|eoferror|eofexception|unexpectedeof|premature end)'
  exclude: '://|connect|socket|\bdial|config|expecting|\.(?:conf|cfg|ya?ml|toml|ini)\b'
  says: 'A file that it reads at start is cut short'
  examples: ['run: create server: unexpected EOF']

- fact: config_trouble
  cause: config.invalid
  weight: 66
  vague: true
  extract: path
  match:
    - '\b(?:errors?|fail(?:ed|ure)?|invalid|problems?|unable|cannot|could not)\b(?: \S+){0,5} (?:config(?:uration)?|settings)\b'
    - '\bconfig(?:uration)?\b(?: \S+){0,3} (?:fail(?:ed|ure)|errors?|invalid|not valid|incorrect|required)\b|\bloop .* detected for zone|\b(?:invalid|malformed) (?:\w+ )?(?:url|uri|dsn|connection string)\b'
    - '\b(?:is not|must be|was not|no \w+(?: \w+)?) (?:set|specified|configured|defined|provided)\b'
  exclude: 'referenceerror|nameerror'
  examples:
    - 'ERROR: failed to post process the configuration'
    - 'AH00016: Configuration Failed'
    - 'FATAL: no listen address specified'

# A value is refused, but nothing says that it came from config. It takes an early death or a changed file to count.
- fact: value_rejected
  cause: config.invalid
  weight: 42
  vague: true
  match:
    - '\b(?:must (?:not )?be|can ?not be|should be|out of range|too (?:large|small|big|high|low|long|short)|(?:higher|greater|larger|lower|less|smaller) than|not (?:a )?valid|invalid|illegal|unsupported|unrecogni[sz]ed|unexpected|expected|malformed)\b'
    - '\b(?:parse\w*error|(?:syntax|parse|parsing) error|(?:cannot|could ?n[o'']t|failed to|unable to|error) pars|numberformatexception|valueerror|argumenterror|missing unit)'
  exclude: '\bnot expected|unexpected (?:eof|end of|error|exception|signal)|memory address'
  says: 'It refuses a value, probably from its config'
  examples:
    - 'Cannot set item size limit higher than 1/2 of memory max.'
    - 'Error: ParseIntError { kind: PosOverflow }'
