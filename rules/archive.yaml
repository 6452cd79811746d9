# An archive has no exit status, and thousands of runs whose last lines hold a stray error by chance.
# So there a run has failed only if its end shows it. Trouble that it got over is weighed by kb/archive.yaml.
- rule: end-of-archived-run-is-unknown
  when:
    run: {fact: archived}
    end: {fact: outcome, is: unstated}
  then: {fact: end_unknown}
  examples: [{archived: true, log: 'ERROR no space left on device', cause: host.disk_full}]

- rule: archived-run-went-on
  when:
    run: {fact: end_unknown}
    symptom: {fact: symptom, calm: {min: 9}, age: {above: 1.5}}
  then: {fact: dismissed, like: symptom, because: 'ordinary work went on after it'}
  examples: [{archived: true, log: "2026-08-04 13:00:00 ERROR no space left on device\nINFO a\nINFO b\nINFO c\nINFO d\nINFO e\nINFO f\nINFO g\nINFO h\n2026-08-04 13:00:09 INFO i"}]

- rule: archived-run-went-on-at-once
  when:
    run: {fact: end_unknown}
    symptom: {fact: symptom, calm: {min: 9}, level: [warning, error]}
  then: {fact: dismissed, like: symptom, because: 'ordinary work went on after it'}
  examples: [{archived: true, log: "ERROR no space left on device\nINFO a\nINFO b\nINFO c\nINFO d\nINFO e\nINFO f\nINFO g\nINFO h\nINFO i"}]

- rule: archived-run-worked-again
  when:
    run: {fact: end_unknown}
    symptom: {fact: symptom, worked: {min: 1}}
  then: {fact: dismissed, like: symptom, because: 'the service worked again after it'}
  examples: [{archived: true, log: "ERROR no space left on device\nINFO request done", cause: none}]

- rule: archived-run-only-mentions-an-error
  when:
    run: {fact: end_unknown}
    symptom: {fact: symptom, level: [info, debug], any_level: false}
  then: {fact: dismissed, like: symptom, because: 'a routine line only mentions it'}
  examples: [{archived: true, log: 'INFO help page: no space left on device', cause: unknown}]

- rule: archived-run-got-past-a-warning
  when:
    run: {fact: end_unknown}
    symptom: {fact: symptom, level: warning, calm: {min: 1}, any_level: false}
  then: {fact: dismissed, like: symptom, because: 'it only warned, and went on'}
  examples: [{archived: true, log: "WARN connection refused\nINFO hello", cause: unknown}]

- rule: archived-run-stopped-later
  when:
    run: {fact: end_unknown}
    symptom: {fact: symptom, level: {not: fatal}, age: {above: 1.5}, any_level: false}
    last: {fact: stopped, after: symptom}
  unless: {fact: complaint, after: symptom, level: [error, fatal], age: {max: 1.5}}
  then: {fact: dismissed, like: symptom, because: 'it went on, and ended in order'}
  examples: [{archived: true, log: "2026-08-04 13:00:00 ERROR connection refused\n2026-08-04 13:05:00 INFO shutdown complete", cause: unknown}]

- rule: archived-run-was-asked-to-stop
  when:
    run: {fact: end_unknown}
    asked: {fact: stop_requested}
    symptom: {fact: symptom, level: {not: fatal}, any_level: false}
  then: {fact: dismissed, like: symptom, because: 'the service was asked to stop, and did'}
  examples: [{archived: true, log: "2026-08-04 13:00:00 INFO received SIGTERM\n2026-08-04 13:00:00 ERROR connection refused", cause: unknown}]

- rule: archived-run-got-over-it
  when:
    run: {fact: end_unknown}
    symptom: {fact: dismissed}
  then: {fact: got_over, like: symptom}
  examples: [{archived: true, log: "ERROR no space left on device\nINFO request done"}]

# A run that gets no cause is still reported, as `unknown`, if it `ended_badly`.
- rule: archived-run-died
  when:
    run: {fact: archived}
    end: {fact: outcome, is: died}
  then: {fact: ended_badly, like: end}
  examples: [{archived: true, log: 'db-1 exited with code 3', cause: unknown}]

- rule: archived-run-ends-in-an-error
  when:
    run: {fact: end_unknown}
    last: {fact: complaint, level: [plain, error, fatal], calm: {max: 1}, worked: 0}
  unless:
    - {fact: stop_requested}
    - {fact: got_over, record: $last.record}
    - {fact: stopped, after: last, age: {below: $last.age}, stream: $last.stream, level: {not: fatal}}
  then: {fact: ended_badly, like: last}
  examples: [{archived: true, log: 'ERROR the ledger is out of balance', cause: unknown}]

- rule: archived-run-ends-after-a-fatal-error
  when:
    run: {fact: end_unknown}
    last: {fact: complaint, level: fatal, calm: {max: 8}, worked: 0}
  then: {fact: ended_badly, like: last}
  examples: [{archived: true, log: "FATAL the ledger is out of balance\nINFO closing\nINFO closed", cause: unknown}]
