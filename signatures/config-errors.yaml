# Config parsers, flag libraries and the phrases with which programs refuse a setting.
- fact: config_rejected
  cause: config.invalid
  weight: 84
  extract: path
  match:
    - '\b(?:(?:invalid|bad|malformed|wrong) config(?:uration)?\b|config(?:uration)?(?: file)?(?: \S+)? (?:error|contains errors|is invalid|test failed|validation failed)|configuration(?:error|exception)\b|\bmisconfiguration: |improperlyconfigured)'
    - '\b(?:errors?(?: found)? (?:in|at|on line \d+ of) |(?:syntax|parse|parsing) error\b.*)\S*(?:config|\.(?:conf|cfg|cnf|ini|ya?ml|toml)\b)'
    - '\b(?:unknown|unrecogni[sz]ed|unsupported|undefined|illegal|invalid|bad) (?:\w+ )?(?:directive|option|keyword|variable|parameter|setting|flag|property|section)s?\b'
    - '\binvalid (?:value for|number of arguments|\w+ value \()|(?:\.conf|\.cfg|\.cnf|_config):?(?: line |:)\d+\W+(?:bad|invalid|unknown|unexpected|missing|error)'
  says: ['It rejects its config ({path})', 'It rejects its config']
  examples:
    - 'FATAL:  configuration file "/srv/app/etc/postgresql.conf" contains errors'
    - 'Error found at /srv/app/etc/mosquitto/mosquitto.conf:2.'
    - "[ERROR] mariadbd: unknown variable 'innodb_buffer_pool_sise=64M'"
    - "/srv/app/etc/ssh/sshd_config line 10: Bad SSH2 cipher spec 'aes256-ctr,arcfour'."

- fact: config_line_cited
  cause: config.invalid
  weight: 74
  vague: true
  match: '(?P<path>[^\s''"(]+\.(?:conf|cfg|cnf|ini|vcl|ya?ml|toml))[''"]?(?::? line |:)\d+\b'
  exclude: 'deprecated|\b(?:loaded|reading|using|including)\b'
  says: 'It objects to a line in {path}'
  examples: [{line: '/etc/ldap/slapd.conf: line 13: index attribute "memberUid" undefined', path: /etc/ldap/slapd.conf}]

# It says only that loading failed. A reason on the same line, such as a denied permission, weighs more.
- fact: config_not_loaded
  cause: config.invalid
  weight: 74
  extract: path
  match:
    - '\b(?:error|failed|unable|cannot|can''t|could ?n[o'']t|while)(?: to| while)? (?:load|read|pars|open|adapt|validat|decod|find)\w* (?:\w+ ){0,2}config'
    - '\bconfig(?:uration)? file\b.* (?:not found|does not exist|missing)'
    - '\.(?:conf|cfg|cnf|ini|ya?ml|toml|env|properties)\b\W+(?:no such file|does not exist|not found)|\bno such file or directory\W+(?:open\W+)?\S+\.(?:conf|cfg|cnf|ini|ya?ml|toml|env|properties)\b'
  says: ['It cannot load its config ({path})', 'It cannot load its config']
  examples:
    - 'Error: reading config file: failed to load config: open /srv/app/Caddyfile: no such file or directory'
    - "The configuration file 'appsettings.json' was not found and is not optional."
    - "FileNotFoundError: [Errno 2] No such file or directory: '/srv/app/conf/triage.yaml'"

- fact: config_unreadable
  cause: config.invalid
  weight: 80
  extract: path
  match: '\bconfig.*: no such file or directory'
  says: ['Its config file {path} is missing', 'Its config file is missing']
  examples: [{line: 'Error: reading config file: open /srv/app/etc/Caddyfile: no such file or directory', path: /srv/app/etc/Caddyfile}]

- fact: config_syntax
  cause: config.invalid
  weight: 85
  extract: path
  match:
    - '\b(?:yaml: (?:line \d|unmarshal)|toml: line \d|(?:yaml|toml)\w*(?:error|exception)|yaml\.\w+\.\w+(?:error|exception)|psych::syntaxerror|configparser\.\w+error|toml parse error)'
    - '\b(?:mapping values are not allowed|did not find expected|bad indentation of a|failed to load (?:toml|yaml)|after attribute name|field \S+ not found in type|validation errors? for \w*(?:settings|config))'
  says: ['Its config does not parse ({path})', 'Its config does not parse']
  examples:
    - 'yaml: line 6: mapping values are not allowed in this context'
    - 'tomllib.TOMLDecodeError: Invalid value (at line 4, column 9)'

# JSON is also what APIs and state files hold, so alone it says little.
- fact: json_rejected
  cause: config.invalid
  weight: 54
  extract: path
  match:
    - '\bjsondecodeerror|\bin json at position|\bis not valid json|\bunexpected end of json input|\bjson: cannot unmarshal|\binvalid character \S+ (?:looking for|after)|json::parsererror'
    - '\b(?:(?:missing|unknown) field `|invalid type: |unrecognized field "|cannot deserialize value of)'
  says: 'It cannot parse a JSON or similar document, probably its config'
  examples:
    - 'SyntaxError: Expected double-quoted property name in JSON at position 143'
    - 'Error: missing field `port`'

- fact: flag_rejected
  cause: config.invalid
  weight: 86
  match:
    - '\b(?:flag provided but not defined|unknown (?:shorthand|long) flag|required flag|unrecognized (?:arguments|vm option)|no such option|missing option|unknown command \S+ for \S|specified both as a flag|invalid maximum heap size)'
    - '\b(?:arguments are required|required arguments were not provided|required option \S|error: argument -|invalid (?:value|argument) \S+ for (?:flag )?\W?-|unexpected argument ''-|which wasn''t expected)'
  says: 'It rejects its command line'
  advice: "Compare the command line with the program's --help: `systemctl cat UNIT` shows it. An upgrade may have removed a flag."
  examples:
    - 'flag provided but not defined: -x'
    - 'app: error: the following arguments are required: --port'

- fact: variable_missing
  cause: config.invalid
  weight: 85
  match:
    - '(?P<variable>\w+): (?:unbound variable|parameter (?:null or )?not set)|\bcould not resolve placeholder ''(?P<variable>[^'']+)'
    - '\b(?:env(?:ironment)? var(?:iable)?s?\b.* (?:not set|missing|required|must be|not defined)|missing (?:required )?(?:env|config|setting|parameter))'
    - '\b(?-i:(?P<variable>[A-Z][A-Z0-9]*_[A-Z0-9_]+))\W? (?:is (?:not set|required|missing|empty)|must be |not set)|\bkeyerror: (?:key not found: )?\W(?-i:(?P<variable>[A-Z][A-Z0-9]*_[A-Z0-9_]+))\W'
    - '\b(?:failed to bind properties under|couldn''t find key \S+ in (?:secret|configmap)|could not parse sqlalchemy url|err_socket_bad_port)'
  says: ['The setting {variable} is missing or wrong', 'A required setting is missing or wrong']
  examples:
    - {line: 'bash: line 1: DB_URL: unbound variable', variable: DB_URL}
    - 'Error: missing required environment variable'
    - {line: "KeyError: 'API_URL'", variable: API_URL}
    - "Failed to bind properties under 'spring.datasource.type' to java.lang.Class"
