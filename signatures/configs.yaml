# Config files: which has which format, and what a changed setting means. The longest matching glob wins.
# `match` splits a line into `key` and `value`, or names a `section`. A file with a `parser` is split that way only when
# it does not parse.
- config: lines
  files: '*'
  match: &lines
    - '^\[++(?P<section>[^\]]++)\]+$'
    - '^<(?P<key>[\w:.-]+)>(?:(?P<value>[^<]*)</[\w:.-]+>$|(?P<value>.+))'
    - '^(?:export |- |Environment="?)?["'']?(?P<key>[\w$<@/*-][^\s=:"'']*)["'']?\s*[=:]?\s*(?P<value>.*?)\s*[;,{]?(?:\s+#.*)?$'
  examples: &line-examples
    - {line: '[mysqld]', section: mysqld}
    - {line: '<port>8080</port>', key: port, value: 8080}
    - {line: 'keepalive_timeout 65;', key: keepalive_timeout, value: 65}
    - {line: 'export API_URL=http://api:9000  # staging', key: API_URL, value: 'http://api:9000'}
  counterexamples: ['# a comment', '}']

- {config: json, files: ['*.json'], parser: json, match: *lines, examples: *line-examples}
- {config: yaml, files: ['*.yaml', '*.yml'], parser: yaml, match: *lines, examples: *line-examples}
- {config: toml, files: ['*.toml'], parser: toml, match: *lines, examples: *line-examples}
- {config: environment, files: [environment, '*.env', 'default/*', 'sysconfig/*'], match: *lines, examples: *line-examples}
- {config: resolver, files: [resolv.conf], match: *lines, examples: *line-examples}
- {config: name-services, files: [nsswitch.conf, resolved.conf], match: *lines, examples: *line-examples}

# Files that no service reads as its config.
- config: bystander
  files: [motd, issue, crontab, 'cron.d/*', 'cron.daily/*', 'logrotate.d/*', '*.bak', '*.orig', '*.old', '*~', '*.md',
          '*.swp', '*.dpkg-old', '*.dpkg-dist', '*.rpmnew', '*.rpmsave', 'README*']

# Keys and certificates are compared, never shown.
- config: key-material
  files: ['*.pem', '*.key', '*.crt', 'id_*', '*_key', '*shadow', '*shadow-', '*htpasswd', '*passwd', '*.pgpass', '*.netrc',
          '*secret', '*secrets', 'secrets/*', '*token', '*password', '*.cookie', '*userlist.txt', '*password*.txt',
          '*secret*.txt', '*token*.txt', '*credential*.txt']

- config: hosts
  files: [hosts]
  look_up_keys: true
  match: '^(?P<value>[0-9a-fA-F:.]+)(?:\s+(?P<key>[^\s#]+))+'
  examples: [{line: '127.0.0.1 llm.example.net # pinned', key: llm.example.net, value: 127.0.0.1}]

# Parts of a new value that an error message might repeat. The group's name is the token's `type`.
- token: names-and-numbers
  match:
    - '(?P<path>(?<![\w:/])/[\w.@+-]+(?:/[\w.@+-]+)+)'
    - '(?P<name>\d{1,3}(?:\.\d{1,3}){3}|[A-Za-z]\w*(?:[._-]\w+)+)'
    - '(?P<word>\w*[A-Za-z]\w{2,}|\d+[A-Za-z]+)'
    - '(?P<number>\d{2,})'
  examples:
    - {line: '/usr/lib/nginx/modules/geoip.so', path: /usr/lib/nginx/modules/geoip.so}
    - {line: 'broker.internal', name: broker.internal}
    - {line: 'arcfour', word: arcfour}
    - {line: '8080', number: 8080}

- setting: nameserver_changed
  format: resolver
  key: '^nameserver$'
  says: ['name server {old} became {new}', 'name server {new} was added', 'name server {old} was removed']

- setting: resolver_option_changed
  format: [resolver, name-services]
  key: '^(?:search|domain|options|hosts|resolve\.\w*dns)$'
  says: ['resolver setting {key} is now {new}', 'resolver setting {key} was removed']

- setting: hosts_entry_changed
  format: hosts
  key: '(?P<host>.+)'
  value: '(?P<address>.+)'
  says: ['hosts entry: {host} now points to {address}', 'hosts entry for {host} was removed']

- setting: proxy_bypass_changed
  key: '(?:no_?proxy|nonproxyhosts)$'
  says: ['proxy exceptions {key} are now {new}', 'proxy exceptions {key} were removed']

- setting: proxy_changed
  key: '(?:^|\.)(?:(?:https?|all|socks5?)[_.-]?)?proxy(?:[_.-]?(?:url|host))?$'
  value: '^(?:\w+://)?(?:.*@)?(?P<host>[\w.-]+)(?::(?P<port>\d+))?'
  says: ['proxy {key} is now {new}', 'proxy {key} was removed']

- id: jvm_proxy_changed
  setting: proxy_changed
  key: 'opt(?:ion)?s$'
  value: '-Dhttps?\.proxyHost=(?P<host>[\w.-]+)(?:.*proxyPort=(?P<port>\d+))?'
  says: ['the JVM proxy in {key} is now {host}', 'the JVM proxy in {key} was removed']

- setting: credential_changed
  key: '(?:pass(?:word|wd)?|secret|token|api[_-]?key|access[_-]?key\w*|auth|user(?:name)?)$'
  says: 'credential {key} changed'

- setting: memory_setting_changed
  key: 'memory|heap|buffer_pool|shared_buffers|cache_?size|[_.]mem$|^-Xm[xs]|java_opts|node_options|gomemlimit|limitas'
  says: ['memory setting {key} is now {new}', 'memory setting {key} was removed']

- setting: limit_setting_changed
  key: 'nofile|nproc|tasksmax|open_files|max_?fds?$|maxconn$'
  says: ['limit {key} is now {new}', 'limit {key} was removed']
