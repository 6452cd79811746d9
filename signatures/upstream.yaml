# A dependency that answers badly or not at all: HTTP APIs, databases and brokers. A status code counts only beside a word
# that makes it one, since ids and ports are numbers too.
- fact: credentials_rejected
  cause: upstream.auth
  weight: 87
  extract: host
  match:
    - '\b(?:(?P<status>401)\W{1,12}(?:client error\W+|message\W+)?unauthori[sz]ed|(?P<status>403)\W{1,12}(?:client error\W+|message\W+)?forbidden)'
    - '(?:\bhttp(?:/[\d.]+)?|status(?:[ _]?code)?|\bcode|error|\bresponse|\breturned|\bresponded with)\W{1,3}(?P<status>40[13])\b(?![.:]\d)'
    - '\b(?:authentication (?:failed|fails|failure|error)|(?:authentication|login)_?(?:error|exception|failure)|auth failed|login (?:failed|was refused)|(?:invalid|bad|incorrect|wrong) (?:credentials|password|username))'
    - '\b(?:access denied for user|no pg_hba\.conf entry|no password supplied|wrongpass|noauth|access_refused|not authori[sz]ed|bad user name or password|password not accepted|permission denied \(publickey)'
    - '\b(?:invalidclienttokenid|invalidaccesskeyid|signaturedoesnotmatch|expiredtoken|invalid_grant|invalid_client|\(accessdenied)'
  says: ['{host} rejects its credentials', 'A service that it needs rejects its credentials']
  examples:
    - {line: 'HTTPError: 401 Client Error: Unauthorized for url: http://api.example.com:9401/', host: api.example.com}
    - 'curl: (22) The requested URL returned error: 401'
    - 'FATAL:  password authentication failed for user "app"'
    - 'WRONGPASS invalid username-password pair or user is disabled.'
    - 'An error occurred (InvalidClientTokenId) when calling the GetCallerIdentity operation'
  counterexamples: ['ticket 401 received', 'connected to 10.0.0.1:401']

- fact: rate_limited
  cause: upstream.rate_limited
  weight: 87
  extract: host
  match:
    - '\btoo many requests\b|ratelimiterror|\brate[ _-]?limit(?:ed\b| reached| exceeded|_e)|\bthrottling ?(?:exception|failure)|\brate exceeded|\bflood_?wait|\btoomanyrequests'
    - '(?:\bhttp(?:/[\d.]+)?|status(?:[ _]?code)?|\bcode|error|\bresponse|\breturned|\bresponded with)\W{1,3}429\b(?![.:]\d)'
  says: ['{host} is rate limiting it', 'A service that it needs is rate limiting it']
  examples:
    - 'HTTPError: 429 Client Error: Too Many Requests for url: http://api.internal:9000/settings'
    - 'AxiosError: Request failed with status code 429'

- fact: too_many_connections
  cause: upstream.rate_limited
  weight: 89
  extract: host
  match: '\b(?:too many (?:clients|connections)|remaining connection slots|max_user_connections|max number of clients reached|blocked because of many connection errors|queuepool limit)'
  says: 'A database that it needs has no connection left'
  advice: 'Count the connections on the database, then lower the pool sizes or raise its limit.'
  examples: ['connection to server at "db.internal" (127.0.0.10), port 5432 failed: FATAL:  sorry, too many clients already']

- fact: server_error
  cause: upstream.down
  weight: 80
  extract: host
  match:
    - '\b(?P<status>50[234])\W{1,3}(?:server error\W+)?(?:bad gateway|service (?:temporarily )?unavailable|gateway time-?out|unavailable)'
    - '(?:\bhttp(?:/[\d.]+)?|status(?:[ _]?code)?|\bcode|error|\bresponse|\breturned|\bresponded with)\W{1,3}(?P<status>50[234]|52\d)\b(?![.:]\d)'
  exclude: '"(?:GET|POST|PUT|PATCH|DELETE|HEAD) [^"]*" 5|^handled request'
  says: ['{host} answers with server errors', 'A service that it needs answers with server errors']
  examples:
    - "httpx.HTTPStatusError: Server error '502 Bad Gateway' for url 'https://api.example.com/v1'"
    - '[agent] provider "main" failed: api error 502: <html>'

# A 500 may as well be this service's own answer.
- fact: internal_server_error
  cause: upstream.down
  weight: 66
  extract: host
  match: '\b(?:500 server error|server error\W+500|(?:api error|error code|returned error|returned http status|status code|\bhttp)\W{1,3}500\b|: 500 internal server error|internalservererror: )'
  examples: ['HTTPError: 500 Server Error: Internal Server Error for url: http://api.example.com/']

- fact: gateway_error_served
  cause: upstream.down
  weight: 62
  any_level: true
  match: '"(?:GET|POST|PUT|PATCH|DELETE|HEAD) [^"]*" 50[24]\b'
  says: 'It answers with gateway errors, so a service behind it is down'
  examples: ['127.0.0.1 - - [02/Jan/2027:14:44:16 +0000] "GET /api/cart HTTP/1.1" 502 11']

- fact: cannot_connect
  cause: upstream.down
  weight: 72
  extract: [host, address, port]
  match:
    - '\b(?:could ?n[o'']t|cannot|can''t|failed to|unable to|error) (?:connect(?:ing)? to|reach|establish (?:a )?(?:new )?connection)\b'
    - 'connect(?:ion|or)?(?:error|exception)\b|\bconnect call failed|\berror while dialing|\btcp connect error|\bcommunications link failure'
    - '\b(?:brokers? (?:connections )?are down|broker (?:unavailable|may not be available)|serverselection(?:timeout)?error|no live upstreams|no server (?:is )?available|connection is not available|max retries per request)'
    - '\b(?:database system is (?:starting up|shutting down|in recovery mode)|is loading the dataset|due to administrator command|against a read only replica|misconf redis|connection to server .* failed: no such file)'
  says: ['It cannot connect to {host}', 'It cannot connect to {address}', 'It cannot connect to a service that it needs']
  examples:
    - {line: "Error: P1001: Can't reach database server at db.example.com:5432", port: 5432}
    - 'openai.APIConnectionError: Connection error.'
    - 'Local: All broker connections are down'
    - 'FATAL:  the database system is starting up'

- fact: no_answer
  cause: upstream.down
  weight: 72
  extract: [host, address, port]
  match:
    - '\b(?:(?:read|request|upstream) timed out|(?:read|request|connect) timeout(?! ?[=:]? ?\d)|timeout (?:expired|exceeded while|on reading|of \d+ms exceeded)|aborted due to timeout|context deadline exceeded)|(?:read|connect|socket|api|open)timeout(?!\w*\W{1,3}\d)'
    - '\b(?:empty reply from server|remote end closed connection|server disconnected|other side closed|socket hang up|end of file from server|server has gone away|parser received no bytes)'
    - '\b(?:(?:server|upstream) (?:prematurely )?closed (?:the )?connection|connection (?:terminated unexpectedly|unexpectedly closed|closed before message)|lost connection to|transport indicated eof|no data received)|\b(?:get|post) "http[^"]*": (?:unexpected )?eof'
  says: ['{host} does not answer', 'A service that it needs does not answer']
  examples:
    - 'httpx.ReadTimeout'
    - 'curl: (52) Empty reply from server'
    - 'Get "http://api.example.com:8001/": EOF'
