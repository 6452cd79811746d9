# Fields that many signatures want. A signature names them under `extract`; its own groups win. Case matters.
- field: address
  match: '(?<![\w.]|client: |client |->|from )(?:(?P<address>\d{1,3}(?:\.\d{1,3}){3})|\[(?P<address>[0-9a-f:]*::[0-9a-f:]*)\])(?![\d.]*\d|:\d+->)'
  examples:
    - {line: 'client: 10.0.0.9, upstream: "http://127.0.0.77:9000/api"', address: 127.0.0.77}
    - {line: 'dial tcp [::1]:5432: connect', address: '::1'}

- field: port
  match:
    - '(?:(?<![\w.]|client: |client |->|from )\d{1,3}(?:\.\d{1,3}){3}|\]|localhost|(?:://|(?:host|to|at|on) )[a-z][\w.-]*|[ (''"]\*?|:::?)`?:`?(?P<port>\d{2,5})(?![\d.]*\d|->|:\d)'
    - '\b[Pp]ort\b[ =:''"]{1,3}(?P<port>\d{2,5})\b'
    - '\(''[\w.:-]*'', (?P<port>\d{2,5})[,)]'
  examples:
    - {line: 'listen tcp :8080: bind', port: 8080}
    - {line: 'main.go:71: dial tcp 127.0.0.1:443: connect', port: 443}
    - {line: 'Bind to port 2222 on 127.0.0.1 failed', port: 2222}
    - {line: "Connect call failed ('127.0.0.1', 8118)", port: 8118}

- field: host
  match:
    - '\b[a-z][a-z0-9+]*://(?:[^/@\s]*@)?(?P<host>[a-zA-Z][\w.-]*)'
    - '(?:\blookup |\bhost(?:name| name)?[=:]? ?[''"]?|\bresolve [''"]?|\b[Cc]onnect(?:ion|ing)? to (?:server at )?[''"]?|\bENOTFOUND |\bEAI_AGAIN |UnknownHostException: |upstream ")(?P<host>[a-zA-Z][\w-]*(?:\.[\w-]+)+|(?<=lookup |[''"]|ND |IN |n: )[a-zA-Z][\w-]+)'
  examples:
    - {line: 'Post "https://llm.example.net/v1": dial tcp', host: llm.example.net}
    - {line: 'dial tcp: lookup db on 127.0.0.11:53', host: db}
    - {line: "HTTPConnectionPool(host='api.internal', port=9000)", host: api.internal}

# \u00c0-\u1fff are the alphabets. East Asian text follows a path without a space, so there only quotes show its end.
- field: path
  match:
    - '(?<=[''"])(?=[!#-&(-~]*[\u3041-\ud7a3])(?P<path>(?:/[\w.@+\u00c0-\u1fff\u3041-\ud7a3-]+){2,})(?=[''"])'
    - '(?<![\w:/.*\u00c0-\u1fff-]|request: "\w+ )(?P<path>\.?/[\w.@+\u00c0-\u1fff-]+(?:/[\w.@+\u00c0-\u1fff-]*)+)(?<![.])(?![\w\u00c0-\u1fff]|:\d+:in |\.\w)'
  examples:
    - {line: 'open /srv/app/conf/relay.json: permission denied', path: /srv/app/conf/relay.json}
    - {line: 'open /srv/café/данные.db: permission denied', path: /srv/café/данные.db}
    - {line: "Permission denied: '/srv/数据/a.db'", path: /srv/数据/a.db}
    - {line: '/etc/app/a.confを開けません', path: /etc/app/a.conf}
  counterexamples: ['Post "https://llm.example.net/v1/chat"']

# The service that a supervisor's or the kernel's line is about. In a shared log, `diag analyze` files the line under it.
- field: subject
  match:
    - '^(?P<subject>[\w@.-]+)\.service: '
    - '\b[Kk]ill(?:ed)? process \d+ \((?P<subject>[^)]+)|^(?:traps: )?(?P<subject>[\w.-]+)\[\d+\]:? (?:segfault at|trap |general protection)'
    - '\bexited: (?P<subject>\S+) \(|\bApp \[(?P<subject>[^:\]]+)|^(?P<subject>[\w.-]+) exited with (?:code|status) '
  examples:
    - {line: 'shop.service: Main process exited, code=exited, status=1/FAILURE', subject: shop}
    - {line: 'Out of memory: Killed process 4242 (node) total-vm:812kB', subject: node}
    - {line: 'INFO exited: celery-main (exit status 1; not expected)', subject: celery-main}
