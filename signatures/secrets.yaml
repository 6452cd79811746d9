# What is masked before anything is printed or stored. The group `secret` is what goes, or else the whole match.
# `keys` names the settings whose whole value is a secret. Case matters unless a pattern says (?i:...).
- secret: named-values
  keys: '(?i:(?:pass(?:word|wd|phrase)?|pwd|psk|secret|token|credentials?|authorization|auth|cookie|salt|(?:api|access|private|secret|license|encryption|signing|master|account|shared|[_.-])[_-]?key|dsn)s?(?:[_-]?(?:base|id|hash|value))?$)'
  match:
    - '(?i:(?:password|passwd|passphrase|\bpwd|[_-]pass|\bpass(?==)|secret|token|credentials?|(?:api|access|private|secret|license|encryption|signing|master|account|subscription)[_ -]?key|[?&](?:key|sig|signature)(?==))(?:[_-]?(?:base|id|hash))?)\\?["'']?\s*(?:=>|[=:])\s*(?:\\?"(?P<secret>(?:[^"\\]|\\[^"])+)|''(?P<secret>[^'']+)|(?!YES\b|NO\b|[a-z]+ [a-z]+ [a-z])(?P<secret>[^\s"'',;&\\]+))'
    - '(?i:--?(?:password|passwd|pass|token|secret|api-?key)|\b(?:requirepass|masterauth|rootpw|identified by|key provided:))\s+["'']?(?P<secret>[^\s"'']+)'
  examples:
    - {line: 'DB_PASSWORD=hunter2 next', masked: 'DB_PASSWORD=*** next'}
    - {line: '{"api_key": "two words"}', masked: '{"api_key": "***"}'}
    - {line: 'GET /v1/models?key=abc123&page=2', masked: 'GET /v1/models?key=***&page=2'}
    - {line: ">>> 'requirepass hunter2'", masked: ">>> 'requirepass ***'"}
    - 'core.llm.api_key'
  counterexamples:
    - 'max_tokens=4096 (using password: YES).'

- secret: xml
  match:
    - '(?i:<[\w:.-]{0,40}?(?:pass(?:word|wd|phrase)?|secret|token|credentials?|(?:api|access|private|secret)[_-]?key)(?:\s[^<>]*)?>)(?P<secret><!\[CDATA\[.*?\]\]>|[^<]+)(?=</)'
    - '(?i:(?:password|passwd|secret|token|(?:api|access|private|secret)[_.-]?key)["''](?:>(?P<secret>[^<]+)(?=</)|\s+value=(?:"(?P<secret>[^"]+)|''(?P<secret>[^'']+))))'
  examples:
    - {line: '<db><dbPassword>two words</dbPassword></db>', masked: '<db><dbPassword>***</dbPassword></db>'}
    - {line: '<entry key="db.password">hunter2</entry>', masked: '<entry key="db.password">***</entry>'}
    - {line: '<add key="ApiKey" value="hunter2"/>', masked: '<add key="ApiKey" value="***"/>'}
  counterexamples:
    - 'usage: login <user> <password> [host]'

# The program is looked for behind the flag, since text that one match takes is not searched for other secrets.
- secret: command-lines
  match:
    - '(?<![^\s''"])(?:-[uU]\s*|--(?:proxy-)?user[\s=]+)(?:''[^\s:'']*:(?P<secret>[^'']+)|"[^\s:"]*:(?P<secret>[^"]+)|(?!\d+:\d+(?!\S))[^\s:''"]*:(?!//)(?P<secret>\S+))'
    - '(?<=[''"])-p(?=[^\s''"])(?![a-z_-]+[''"= ]|[\d:.]+[''"])(?P<secret>[^''"]+)'
    - '(?<!\S)-p(?:(?<=\b(?:mysql|mariadb|7z)[^\n|;&]{1,300})|(?![a-z_-]+(?![^\s=,;:''"])|[\d:.]+(?!\w)))(?P<secret>''[^'']+''|"[^"]+"|\S+)'
    - '(?<!\S)(?:-p(?<=\b(?:sshpass |(?:(?:docker|podman) login|mongo(?:sh|dump|restore)?) (?:[^\n|;&]{0,300} )?)-p)|-a(?<=\b(?:redis|valkey)-cli [^\n|;&]{1,300}))\s+(?P<secret>''[^'']+''|"[^"]+"|\S+)'
  examples:
    - {line: 'curl -u admin:hunter2 http://h/', masked: 'curl -u admin:*** http://h/'}
    - {line: "db '-pTwo words' shop", masked: "db '-p***' shop"}
    - {line: 'mysql -u root -phunter shop', masked: 'mysql -u root -p*** shop'}
    - {line: 'sshpass -p hunter ssh -p 22 h', masked: 'sshpass -p *** ssh -p 22 h'}
    - {line: 'redis-cli -h h -a hunter ping', masked: 'redis-cli -h h -a *** ping'}
  counterexamples:
    - 'docker run -u 1000:1000 -p8080:80 -p 53:53 shop'
    - 'find . -print; gcc -pthread; mkdir -p a; mysql -p shop'

- secret: headers-and-urls
  match:
    - '(?i:\bbearer|\bauthorization\W{1,6}(?:basic|token|digest|apikey)?)\s*(?!(?i:bearer|basic|failed|required|header|token)\b)(?P<secret>[\w.~+/=-]{6,})'
    - '(?i:\b(?:set-)?cookie)["'']?: ["'']?(?P<secret>[\w.-]+=[^"'']+)'
    - '://[^\s/:@]*:(?P<secret>\S+)@(?=[\w\[(])'
    - '://(?P<secret>[\w.~-]{20,})@'
    - '(?<![\w/])[\w.-]+:(?P<secret>[^\s:]+)@(?:tcp|unix)\('
    - '(?:/bot|hooks\.slack\.com/services/|/api/webhooks/)(?P<secret>[\w:/-]{20,}?)(?=/[a-z]+[A-Z]\w*\b|[^\w:/-]|$)'
  examples:
    - {line: 'Authorization: Bearer abc.def.ghi', masked: 'Authorization: Bearer ***'}
    - {line: 'Cookie: session=abcdef', masked: 'Cookie: ***'}
    - {line: 'postgres://app:p@ss/1@db:5432/shop', masked: 'postgres://app:***@db:5432/shop'}
    - {line: 'https://0123456789abcdef01234567@git.example.com/a', masked: 'https://***@git.example.com/a'}
    - {line: 'app:hunter2@tcp(db:3306)/shop', masked: 'app:***@tcp(db:3306)/shop'}
    - {line: 'https://api.telegram.org/bot123456:AAbbccddeeff00112233/getMe', masked: 'https://api.telegram.org/bot***/getMe'}

- secret: vendor-tokens
  match:
    - '\b(?:[srp]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|hf_|gsk_|xai-|AIza|hvs\.|npm_|pypi-)(?=[\w*-]*[\dA-Z])[\w*-]{10,}'
    - '\b(?:AKIA|ASIA)[0-9A-Z]{16}\b|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*'
    - '-----BEGIN [A-Z ]*PRIVATE KEY-----(?P<secret>[\s\S]+)'
  examples:
    - {line: 'key sk-ant-example-0000 rejected', masked: 'key *** rejected'}
    - {line: 'id AKIA0000000000EXAMPL', masked: 'id ***'}
    - {line: '-----BEGIN PRIVATE KEY----- MIIE', masked: '-----BEGIN PRIVATE KEY-----***'}
