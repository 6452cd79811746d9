# What `diag analyze` takes for an incident in a run that went on. Case does not matter in the patterns.
- archive: default
  # A bulk scan reads only lines that match a signature, or that hold one of these texts and match one of these patterns.
  # So they must find every line whose level is error or fatal.
  serious_texts: [error, 'erro[', eror, ' err ', '[err', '"err"', fatal, 'fata[', ' ftl ', crit, severe, panic, alert, emerg, fail,
                  'level":50', 'level":60', '"s":"e"', '"s":"f"', "\ne0", "\ne1", "\nf0", "\nf1"]
  serious:
    - '(?-i:\b(?:ERRO?R?|EROR|SEVERE|CRIT|CRITICAL|FATAL?|FTL|PANIC|ALERT|EMERG)\b)'
    - '[\[<:] ?(?:error|err|crit|critical|fatal|alert|emerg) ?[\]>]'
    - '(?:level|lvl|severity|levelname|level_name|@l)\\?"?[:=] ?\\?"?(?:err|fatal|crit|panic|alert|emerg|severe|dpanic|[56]0\b)'
    - '(?m:^| )(?:error|fatal|fail|critical)(?::|\t|  )'
    - '(?m-i:^[EF][01]\d[0-3]\d \d\d:|"s":"[EF]")'
  # Such an error counts as little as a warning.
  retry: ['\bretry|\btrying again|\bfalling back|\btransient|\bwill (?:try|reconnect)|\battempt \d']
  # The keys of JSON and logfmt records that name the writer, if nearly every record has them.
  service_keys: [service, service.name, service_name, serviceName, app, application, container_name, SYSLOG_IDENTIFIER]
  host_keys: [hostname, host.name, host, _HOSTNAME]

  near_lines: 12          # errors of one cause with at most so many lines between them are in a row ...
  row_gap_s: 900          # ... unless this much time passed, and they are crashes or work was done
  gap_s: 60               # others still belong to one episode if they come this soon
  outage_errors: 3        # so many errors in a row are an outage
  warnings_per_error: 5   # a warning or retry in a row counts for a fifth, and so does an error that is not in a row ...
  stalled_s: 10           # ... but a warning counts in full if this much time passed and nothing else was logged
  crash_repeats: 3        # a crash that a run survives is reported if it has so many
  regular_repeats: 4      # as is any error that comes back so often at a steady period
  loop_failures: 3        # so many failed runs in a row ...
  loop_gap_s: 600         # ... each this soon after the last, are a crash loop
  silent_loop_runs: 5     # without errors it takes so many, none of them stopped ...
  silent_loop_gap_s: 45   # ... and this close together
