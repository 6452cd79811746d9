# How the run ended. Exactly one `outcome` follows, whose `is` is died, stopped, unhealthy, running or unstated.
- rule: exit-from-caller
  when:
    given: {fact: exit_given}
  then: {fact: exit, like: given}

- rule: exit-from-log
  when:
    said: {fact: exit_reported}
  unless:
    - {fact: [exit_given, alive]}
    - {fact: exit_reported, after: said, code: {not: 0}}
  then: {fact: exit, like: said}

# 42 and 43 are HomeAgent's "restart me" and "failback succeeded". A fatal error just before still counts.
- rule: orderly-exit-code
  when:
    end: {fact: exit, code: [0, 42, 43], signal: {present: false}}
  then: {fact: orderly, like: end}

- rule: orderly-signal
  when:
    end: {fact: exit, signal: [SIGTERM, SIGINT]}
  then: {fact: orderly, like: end}

- rule: orderly-by-report
  when:
    end: {fact: exit, code: {present: false}, signal: {present: false}}
  then: {fact: orderly, like: end}

- rule: orderly-quit
  when:
    end: {fact: exit, signal: [SIGQUIT, SIGHUP]}
    asked: {fact: stop_requested, stream: -1}
  then: {fact: orderly, like: end}
  examples: [{signal: QUIT, reason: stop requested, cause: none}]

- rule: reason-reports-trouble
  when:
    why: {fact: reason, text: {matches: 'fail|unhealthy|not (?:ready|respond|ok|healthy)|unrespons|time(?:d )?out|error|hang|hung|stale|stuck|down\b(?<!shutdown|shut down)|crash|degraded'}}
  then: {fact: alarm, like: why}

- rule: died
  when:
    end: {fact: exit}
  unless: {fact: orderly}
  then:
    fact: outcome
    like: end
    is: died
    because: ['Ended by {signal}', 'Exited with code {code}']

- rule: stopped
  when:
    end: {fact: orderly}
  unless: {fact: alarm}
  then:
    fact: outcome
    like: end
    is: stopped
    because: ['Ended by {signal}', 'Exited with code {code}', 'Stopped']

- rule: stopped-by-supervisor-while-failing
  when:
    end: {fact: orderly}
    why: {fact: alarm}
  then: {fact: outcome, like: end, is: unhealthy, because: 'Stopped while failing'}
  examples: [{signal: TERM, reason: health check failed, cause: unknown}]

- rule: unhealthy
  when:
    why: {fact: alarm}
    still: {fact: alive}
  then: {fact: outcome, like: why, is: unhealthy, because: 'Still running, but unhealthy'}

- rule: reported-unhealthy
  when:
    why: {fact: alarm}
  unless: {fact: [exit, alive]}
  then: {fact: outcome, like: why, is: unhealthy, because: 'Reported as failing'}
  examples: [{reason: health check failed, cause: unknown}]

- rule: running
  when:
    still: {fact: alive}
  unless: {fact: alarm}
  then: {fact: outcome, like: still, is: running, because: 'Still running'}

- rule: unstated
  when:
    something: {fact: [log, reason, db_sources, db_missing, db_corrupt, db_locked, trees_compared, file_changed]}
  unless: {fact: [exit, alive, alarm]}
  then: {fact: outcome, is: unstated}

- rule: loop-seen-by-supervisor
  when:
    runs: {fact: restarts_seen, by: supervisor, count: {min: 3}}
  unless: {fact: restarts_seen, period: {above: 600}}
  then: {fact: crash_loop, like: runs}

- rule: loop-seen-in-banners
  when:
    runs: {fact: restarts_seen, by: banner, count: {min: 4}, period: {max: 45}}
  then: {fact: crash_loop, like: runs}
  examples:
    - exit_code: 0
      cause: unknown
      log: |
        2026-08-04 13:00:00 starting app 1.2.3
        2026-08-04 13:00:05 starting app 1.2.3
        2026-08-04 13:00:10 starting app 1.2.3
        2026-08-04 13:00:15 starting app 1.2.3

# A counter also counts restarts that are months apart, so it needs a short run or a supervisor that gave up.
- rule: loop-counted-with-short-run
  when:
    counter: {fact: [restart_count, restart_counter], count: {min: 3}}
  unless:
    - {fact: restarts_seen, count: {min: 3}}
    - {fact: restart_counter, count: {above: $counter.count}}
    - {fact: uptime, ms: {above: 600000}}
  then: {fact: crash_loop, like: counter}

# Shown with the evidence, to date the failure.
- rule: last-success-before-the-trouble
  when:
    end: {fact: outcome, is: [unhealthy, running]}
    work: {fact: [working, llm_replied], worked: 0}
    fault: {fact: fault, after: work}
  then: {fact: last_good, like: work}
