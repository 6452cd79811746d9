# How lines say how serious they are. Markers are matched at the start of a line, after its time; case matters.
- levels: names
  names:
    debug: [trace, debug, dbg, debg, dbug, trc, fine, finer, finest, verbose, d, d1, d2, '.', '-', 10, 20]
    info: [info, inf, information, informational, notice, note, ntc, system, i, n, '*', 30]
    plain: [log, '#', hint, detail]
    warning: [warn, warning, wrn, w, 40]
    error: [error, err, erro, eror, severe, fail, e, 50]
    fatal: [fatal, ftl, fata, crit, critical, panic, alert, emerg, emergency, dpanic, f, c, 60]

- levels: words
  match:
    - '^(?=.*?[A-Z]{3})(?:(?!(?<=\w )#?\d+: )\S++\s++){0,4}?(?:\S*?[\[(|:<_-])??(?<!\w #?\d+:)\s?(?P<level>TRACE|DEBUG|DBG|DEBG|INFO|INF|NOTICE|WARNING|WARN|WRN|ERROR|ERRO|EROR|ERR|SEVERE|CRITICAL|CRIT|FATAL|FATA|FTL|PANIC|ALERT|EMERG|LOG(?=:| \[)|HINT(?=:)|DETAIL(?=:))(?![\w.-])(?:\s+(?P<pid>\d+) --- )?'
    - '^(?:\S++\s++){0,4}?(?:[^\s\[<]*+[\[<])+? ?(?:\w++:)?(?P<level>(?i:trace|debug|info|information|notice|note|system|warning|warn|error|err|critical|crit|fatal|alert|emerg)|[DIWEFC]) *[\]>]'
    - '^(?:[\w.-]+(?:\[[\d:]+\])?: ?|\[[\w:-]+\] ){0,2}(?P<level>(?i:debug|info|notice|warning|warn|error|fail|fatal|crit|critical))(?: error)?(?::|\s+\d|\t|\s\s)'
    - '^(?P<level>[IWEF])\d{4} [\d:.]+ +(?P<pid>\d+) |^(?P<level>[EF])\d{4} [\d:.]+ '
    - '^(?P<level>[DINWEC])(?: \||!|  )'
    - '^(?P<pid>\d+):[MSCX] \d\d \w{3} [\d :.]+ (?P<level>[-.*#]) '
  examples:
    - {line: 'ERROR 1 --- [main] o.s.boot.SpringApplication : failed', level: ERROR, pid: 1}
    - {line: 'INFO:feedwatch:new item', level: INFO}
    - {line: '[34] [CRITICAL] WORKER TIMEOUT', level: CRITICAL}
    - {line: '[emerg] 42#42: bind() failed', level: emerg}
    - {line: 'zigbee2mqtt:error 2020-07-21 10:52:33: Exiting', level: error}
    - {line: 'E0804 13:18:50.123456    17 main.go:3] boom', level: E}
    - {line: 'I | etcdmain: etcd Version: 3.3.10', level: I}
    - {line: '21:M 02 Jan 2027 14:46:58.455 * Ready', level: '*'}
  counterexamples:
    - 'the server answered with an ERROR page'

# The keys of JSON and logfmt records. A healthy record's other keys are data, not evidence.
- structure: common
  envelope: [log, MESSAGE]
  time: [time, ts, timestamp, '@timestamp', '@t', t, asctime, datetime, date, __REALTIME_TIMESTAMP]
  level: [level, lvl, severity, levelname, level_name, log.level, error_severity, '@level', '@l', s, Level, LogLevel]
  pid: [pid, _PID]
  source: [SYSLOG_IDENTIFIER]
  host: [_HOSTNAME]
  message: [msg, message, event, '@message', '@m', '@mt', Message]
  error: [err, error, exception, exc_info, stack, stack_trace, error.message, error.stack_trace, '@x', Exception]
  detail: [status, status_code, DownstreamStatus, signal, version]
  quoted: [prompt, text, question, query, input, title, subject, content, request, req, uri, headers, resp_headers,
           statement, user_agent, caller, logger, stacktrace, hostname]
