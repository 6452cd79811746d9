# The wordings with which most programs start, work and stop. They cut logs into runs and show what recovered.
- fact: started
  role: started
  match:
    - '\bstarting:? (?:up )?(?:[a-z][\w/.-]* ){1,2}(?:version:? |v)?\d+\.\d+(?:\.\d+[\w.+~-]*)?(?![.\d:])'
    - '\b[a-z][\w.-]* (?:version |v)?\d+\.\d+[\w.+~-]* (?:is )?starting\b'
    - '\bstarting(?: up)?\b(?: \w+)?,? (?:\(|on |with )?pid\b'
    - '^(?:\w+ )?starting(?=(?: [a-z]+){0,2} version=)|\bv\d+\.\d+\S* \(\w+\) starting up|^starting [\w-]+(?= version=)|\bis starting\b|\b(?:daemon|server|supervisord) started\W+(?:with )?pid\b|\bstarted server process\b'
  exclude: '\bdatabase system is starting|\b(?:worker|thread|child|plugin|module|migration|scan|job|task|backup|upgrade)\b'
  examples:
    - '[INFO] Starting gunicorn 20.1.0'
    - 'mosquitto version 2.0.11 starting'
    - '[review] code-review agent starting (pid 12051)'
    - '{"level":30,"pid":9366,"version":"2.6.0","msg":"starting"}'
    - 'INFO:     Started server process [7952]'
  counterexamples:
    - 'Starting rule manager...'
    - 'Starting listener 127.0.0.1:8080'
    - 'FATAL:  the database system is starting up'

- fact: ready
  role: ready
  match:
    - '\b(?:ready (?:to|for) (?:accept|receive|serve|handle|connections)|(?:kernel|server|service) (?:is )?ready\b|startup complete)'
    - '\b(?:started successfully|successfully started|resuming normal operations|waiting for connections|start worker processes)'
    - '\b(?:server listening on|version [\d.]+ running$|serving initial configuration)'
  exclude: '\bnot\b'
  examples:
    - 'LOG:  database system is ready to accept connections'
    - '[notice] 36#36: start worker processes'
    - 'Server listening on 127.0.0.1 port 2222.'

- fact: working
  role: working
  reads_quotes: true
  match:
    - '"(?:GET|POST|PUT|PATCH|DELETE) [^"]*" (?:2\d\d|30\d)\b|"HTTP/[\d.]+ 2\d\d\b|(?:\bstatus(?:_code)?\W{1,3}| -> )20[0-6]\b'
    - '\b(?:request|job|task|batch|message|reply|response|call|sync|item|upload|backup|poll|attempt|retry)(?: \S+)? (?:done|ok|sent|completed|succeeded|processed|finished|delivered)\b'
    - '\b(?:with success|reconnected|connection (?:re-?established|restored)|\S+ is up\b|back (?:online|up)|recovered$|saved on disk|queue drained)\b|\b(?:done|handled|processed) (?:job )?\d'
  exclude: '/(?:health|ready|live|ping|metrics|status)\w*[ ?"/]|\b(?:not|(?<!^)error|failed)\b|\[agent\] tool |\bprompt: '
  examples:
    - '127.0.0.1 - - [02/Jan/2027:14:45:02 +0000] "GET / HTTP/1.1" 200 2'
    - 'INFO request done id=29610 took=46ms'
    - '21:M 02 Jan 2027 14:46:59.158 * Background saving terminated with success'
  counterexamples:
    - 'INFO:     127.0.0.1:33806 - "GET /healthz HTTP/1.1" 200 OK'

- fact: stop_requested
  role: stop_requested
  match:
    - '\b(?:received|got|caught|handling|catching|on|due to)(?: a| an)?(?: (?:shutdown|termination|os))?(?: signal)?\W{1,3}(?:signal\W{1,3})?(?:sig)?(?:term|terminated|int|interrupt|quit)\b'
    - '\b(?:sig(?:term|int|quit)\)?(?: signal)? (?:received|caught)|(?:received|got|caught|on|killed with) signal\W{1,3}(?:15|2)\b|signal=(?:sig(?:term|int)|terminated|interrupt))'
    - '\b(?:(?:stop|restart|shutdown) requested|(?:user|operator) requested|received \w+ shutdown request|normal shutdown|keyboardinterrupt|received shutdown|shutdown ?hook)\b'
    - '\b(?:graceful(?:ly)? (?:shut|stop|exit)|(?:shutting down|stopping(?: server)?|exiting) gracefully)'
  examples:
    - '[INFO] Handling signal: term'
    - 'Received signal 15; terminating.'
    - 'signal 3 (SIGQUIT) received from 2, shutting down'
    - 'LOG:  received fast shutdown request'
    - 'INF Stopping server gracefully'

- fact: stopping
  role: stopping
  match:
    - '\b(?:shutting down|shutdown\b|aborting|exiting|terminating|stopping|giving up|bye\b)'
    - '\b(?:bug report start|crash report|crash dump|got signal \d|backtrace|stack trace)'
  examples:
    - '[Note] InnoDB: Starting shutdown...'
    - '=== REDIS BUG REPORT START: Cut & paste starting from here ==='

- fact: stopped
  role: stopped
  match: '\b(?:shut ?down (?:complete|finished|successful)|system is shut down$|ready to exit|see you next time|exited cleanly|finished server process|version [\d.]+ terminating$)'
  examples:
    - '[Note] mariadbd: Shutdown complete'
    - 'mosquitto version 2.0.11 terminating'

# Marks a line without a level as worth showing. It never names a cause.
- fact: complains
  role: complaint
  match: '(?:error|exception)\b|\b(?:fatal|fail(?:ed|ure|s)?|cannot|can''t|could ?n[o'']t|unable|invalid|denied|refus(?:ed|ing)|unknown|unexpected|illegal|missing|bad|not found|no such|panic|abort(?:ed)?|expected|must)\b'
  exclude: '\b(?:no|0|without) errors?\b|" [1-4]\d\d '
  examples: ['Cannot bind any address.']
  counterexamples: ['finished with 0 errors']
