# What collectors and supervisors put in front of a program's line. Prefixes stack, and case matters.
# Groups: time, host, source, pid.
- prefix: syslog
  match:
    - '^(?:<\d+>)?(?P<time>\S{1,9} +\d\d? \d\d:\d\d:\d\d(?:\.\d+)?|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)) (?P<host>[a-zA-Z0-9][\w.-]*)(?<![A-Z]{3}|info|warn|warning|error|debug) (?P<source>[\w./@()-]+(?: [\w-]+(?=\[))?)(?:\[(?P<pid>\d+)\])?:(?: |$)'
  examples:
    - {line: 'Nov 09 10:59:53 host1 systemd[1]: Started Miniflux.', host: host1, source: systemd, pid: 1}
    - {line: '8月 28 13:27:32 host1 (colord)[1638]: Failed', source: (colord)}
    - {line: '2026-08-04T13:18:50+0200 box kernel: Out of memory', source: kernel}
  counterexamples:
    - '2026-08-04T13:18:50Z ERROR main: it broke'

- prefix: kernel-clock
  match: '^\[ *\d{1,8}\.\d{6}\] '
  examples: ['[ 8812.301442] Out of memory: Killed process 931 (app)']

- prefix: cri
  match: '^(?P<time>\d{4}-\d\d-\d\dT\S+) std(?:out|err) [FP](?: |$)'
  examples: ['2026-08-04T13:18:50.123456789Z stderr F panic: boom']

- prefix: docker-timestamps
  # Nine digits and one space: what follows keeps its indentation.
  match: '^(?P<time>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}(?:Z|[+-]\d\d:\d\d)) (?! [A-Z]{4} )'
  examples: ['2026-08-04T13:18:50.123456789Z   File "app.py", line 3, in main']

- prefix: compose
  match: '^(?:\d+\|)?(?P<source>[a-zA-Z][\w.-]*)(?<!INFO|WARN|WARNING|ERROR|DEBUG|FATAL|STATUS|CRITICAL) +\|(?: |$)'
  examples:
    - {line: 'db-1  | FATAL:  lock file exists', source: db-1}
    - {line: '0|api      | Error: boom', source: api}

- prefix: kubectl
  match: '^\[pod/(?P<source>[^\]]+)\] '
  examples: ['[pod/web-5d9/app] listening']

- prefix: pm2
  match:
    - '^(?P<time>\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?(?: [+-]\d\d:\d\d)?): (?:(?P<source>PM2) (?:log|error): )?'
    - '^\[[^ ]+-\d+ \((?:out|err)\)\] '
  examples:
    - {line: '2020-11-04T10:52:57: PM2 log: App [api:2] online', source: PM2}
    - '[worker-1 (out)] listening'

- prefix: supervisord
  match:
    - '^(?P<time>\d{4}-\d\d-\d\d [\d:,]+) DEBG ''[^'']+'' std(?:out|err) output:$'
    - '^(?P<source>[\w-]+) std(?:out|err) \| '
  examples:
    - "2026-08-04 13:18:50,123 DEBG 'api' stderr output:"
    - {line: 'gunicorn stderr | Traceback (most recent call last):', source: gunicorn}

- prefix: java-service-wrapper
  match: '^[A-Z]+ *\| (?P<source>jvm \d+|wrapper) *\| (?P<time>[\d/]+ [\d:.]+) \|(?: |$)'
  examples: ['INFO   | jvm 1    | 2022/07/25 11:38:01 | java.io.IOException: boom']

- prefix: exception-group-margin
  match: '^ {2,}[|+](?: |$|(?=-))'
  examples: ['    |   File "/srv/app/a.py", line 3, in main']

- prefix: python-worker
  match: '^\((?P<source>\w+) pid=(?P<pid>\d+)\) '
  examples: [{line: '(EngineCore_DP0 pid=17374) Traceback (most recent call last):', pid: 17374}]

# Some loggers repeat their header on every line of a trace.
- prefix: header-on-a-frame
  match: '^ERROR \d\d-\d\d [\d:]+ \[\S+\] (?=  |Traceback|[\w.]+(?:Error|Exception)\b)'
  examples: ['ERROR 09-28 15:47:24 [core.py:718]     raise ValueError(']

- prefix: heroku
  match: '^(?:(?P<time>\d{4}-\S+) (?P<source>app|heroku))?\[[a-z]+\.\d+\]:(?: |$)'
  examples: [{line: '2022-08-20T06:25:21.185823+00:00 app[worker.1]:   File "a.py", line 4', source: app}]
