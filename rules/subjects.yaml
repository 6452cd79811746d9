# The last resort. An error near the end of a failed run, which no signature knows, is taken by its subject. That is right
# more often than not, so these reach the floor and no more; two different subjects make the answer `unknown`.
- rule: unexplained-error-near-the-end
  when:
    said: {fact: complaint, calm: {max: 3}, worked: 0}
    end: {fact: outcome, is: [died, unhealthy, unstated]}
  unless:
    - {fact: fault, weight: {min: 66}, calm: {max: 3}}
    - {fact: stop_requested, after: said}
    - {fact: got_over, record: $said.record}
  then: {fact: unexplained, like: said}

- rule: subject-is-the-cause
  when:
    subject: {fact: subject}
  unless: {fact: subject, cause: {differs: $subject.cause, not: upstream.down}}
  then: {fact: guess, like: subject, weight: 55}

- rule: guess-is-cause
  when:
    guess: {fact: guess}
  then: {cause: $guess.cause, confidence: $guess.weight}

- rule: about-disk
  when:
    said: {fact: unexplained, text: {matches: '\b(?:disk space|free space|space check|inodes?|disk usage|enough space)\b'}}
  then: {fact: subject, like: said, cause: host.disk_full}
  examples: [{log: 'spool directory space check failed: space=0', exit_code: 1, cause: host.disk_full}]

- rule: about-limits
  when:
    said: {fact: unexplained, text: {matches: '\b(?:file descriptors?|ulimit|rlimit\w*|open files|nofile|inotify)\b'}}
  then: {fact: subject, like: said, cause: host.limit}
  examples: [{log: 'Error: it needs 8192 file descriptors', exit_code: 1, cause: host.limit}]

- rule: about-names
  when:
    said: {fact: unexplained, text: {matches: '\b(?:dns|host(?:name)? lookup|name ?server|resolver|getaddrinfo|gethostbyname)\b'}}
  then: {fact: subject, like: said, cause: network.dns}
  examples: [{log: 'ERROR host lookup for smtp.example.net did not complete', exit_code: 1, cause: network.dns}]

- rule: about-credentials
  when:
    said: {fact: unexplained, text: {matches: '\b(?:authenticat\w+|password|credentials?|log ?in|oauth|api key|access token|sasl)\b'}}
  then: {fact: subject, like: said, cause: upstream.auth}
  examples: [{log: 'ERROR the server did not like the password', exit_code: 1, cause: upstream.auth}]

- rule: about-certificates
  when:
    said: {fact: unexplained, text: {matches: '\b(?:certificates?|x509|handshake|ssl|tls|keystore|private key)\b'}}
  then: {fact: subject, like: said, cause: network.tls}
  examples: [{log: 'FATAL: could not use the certificate', exit_code: 1, cause: network.tls}]

- rule: about-locks
  when:
    said: {fact: unexplained, text: {matches: '\b(?:lock ?file|pid ?file|lock)\b|\.(?:pid|lock)\b'}}
  then: {fact: subject, like: said, cause: host.lock_held}
  examples: [{log: 'FATAL: trouble with /run/app.lock', exit_code: 1, cause: host.lock_held}]

- rule: about-privileges
  when:
    said: {fact: unexplained, text: {matches: '\b(?:permissions?|privileges?|superuser|ownership|setuid|setgid|chown|as root)\b'}}
  then: {fact: subject, like: said, cause: host.permission}
  examples: [{log: 'FATAL: wrong privileges for this mode', exit_code: 1, cause: host.permission}]

- rule: about-memory
  when:
    said: {fact: unexplained, text: {matches: '\b(?:heap|enough memory|memory (?:alloc|usage|pressure))'}}
  then: {fact: subject, like: said, cause: process.oom}
  examples: [{log: 'FATAL: the heap cannot grow', exit_code: 1, cause: process.oom}]

- rule: about-integrity
  when:
    said: {fact: unexplained, text: {matches: '^(?!.*migrat).*\b(?:checksum|crc(?:32)?|integrity)\b'}}
  then: {fact: subject, like: said, cause: data.corrupt}
  examples: [{log: 'Error: Checksum { record: 3 }', exit_code: 1, cause: data.corrupt}]

- rule: about-quota
  when:
    said: {fact: unexplained, text: {matches: '\b(?:throttl\w+|rate limit\w*|quota|flood ?wait)'}}
  then: {fact: subject, like: said, cause: upstream.rate_limited}
  examples: [{log: 'ERROR request was throttled', exit_code: 1, cause: upstream.rate_limited}]

- rule: about-connection
  when:
    said: {fact: unexplained, text: {matches: '\b(?:connect(?:ion|ing)?|timed? ?out|unreachable)\b'}}
  then: {fact: subject, like: said, cause: upstream.down}
  examples: [{log: 'ERROR the connection is gone', exit_code: 1, cause: upstream.down}]

- rule: crash-has-a-subject
  when:
    guess: {fact: guess}
    crash: {fact: fault, name: [exception, uncaught], record: $guess.record}
  then: {adjust: crash, by: -14, because: 'its message points to {guess.cause}'}
  examples: [{log: 'app.SessionError: the password has lapsed', exit_code: 1, cause: upstream.auth}]
