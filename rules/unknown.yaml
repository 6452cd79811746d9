# What an `unknown` shows: `suspect` lines, best (lowest) rank first, and `hint`s on where to look next.
- rule: last-errors-are-suspect
  when:
    said: {fact: complaint, calm: {max: 3}, worked: 0}
  then: {fact: suspect, like: said, rank: 1}

- rule: earlier-errors-are-suspect
  when:
    said: {fact: complaint}
  then: {fact: suspect, like: said, rank: 3}

- rule: ending-is-suspect
  when:
    end: {fact: [outcome, crash_loop, gave_up, parse_broken]}
  then: {fact: suspect, like: end, rank: 2}

- rule: hint-context-length
  when:
    said: {fact: context_too_long}
  then: {fact: hint, like: said, because: "A request exceeded the model's context length: shorten the history or input, or use a model with more."}
  examples: [{log: "Error: This model's maximum context length is 128000 tokens.", exit_code: 1, cause: unknown}]

- rule: hint-missing-file
  when:
    gone: {fact: file_missing, path: {present: true}, calm: {max: 3}}
  then: {fact: hint, path: $gone.path, because: 'It could not find {path}: `ls -ld {path}`.'}
  examples: [{log: 'open /srv/app/data/model.bin: no such file or directory', exit_code: 1}]

- rule: hint-silent-death
  when:
    end: {fact: outcome, is: died}
  unless: {fact: complaint, calm: {max: 3}}
  then:
    fact: hint
    about: silence
    because: 'It left no error in these logs. Look at its stderr, at syslog (`journalctl -e`) and at any log file that its config names, or run it in the foreground.'

- rule: hint-silent-trouble
  when:
    end: {fact: outcome, is: unhealthy}
  unless: {fact: complaint, calm: {max: 3}}
  then: {fact: hint, about: silence, because: 'Run the health check by hand to see what it gets, and raise the log level.'}

- rule: hint-clean-exits-in-a-loop
  when:
    end: {fact: outcome, is: stopped}
    loop: {fact: [crash_loop, gave_up]}
  then:
    fact: hint
    about: loop
    because: 'It keeps ending without an error. Check whether it forks into the background, has nothing to do, or is stopped by a unit that it depends on.'

- rule: hint-read-the-error
  when:
    said: {fact: complaint, calm: {max: 3}, worked: 0}
  then: {fact: hint, about: error, because: "Search the program's documentation and source for the last error above."}

- rule: hint-changed-config
  when:
    edit: {fact: config_edit}
  then: {fact: hint, path: $edit.path, because: '{path} changed, but nothing links it to the failure. See what changed with `diag delta`.'}
