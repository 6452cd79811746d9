# Which symptoms count, and how much. A symptom is a line whose signature names a cause. One that is not dismissed
# becomes a `fault`, whose confidence is its signature's weight plus the adjustments here.
- rule: symptom-stands
  when:
    symptom: {fact: symptom}
  unless: {fact: dismissed, record: $symptom.record, name: $symptom.name}
  then: {fact: fault, like: symptom}

- rule: fault-is-cause
  when:
    fault: {fact: fault}
  then: {cause: $fault.cause, confidence: $fault.weight}

# --- Dismissed

- rule: routine-line-mentions-error
  when:
    symptom: {fact: symptom, level: [info, debug], any_level: false}
    end: {fact: outcome, is: [stopped, running]}
  then: {fact: dismissed, like: symptom, because: 'a routine line only mentions it'}

- rule: routine-line-long-before-the-end
  when:
    symptom: {fact: symptom, level: [info, debug], any_level: false, calm: {min: 3}}
    end: {fact: outcome, is: [died, unstated]}
  then: {fact: dismissed, like: symptom, because: 'a routine line only mentions it'}

- rule: worked-again
  when:
    symptom: {fact: symptom, worked: {min: 1}}
    end: {fact: outcome, is: [stopped, running]}
  unless: {fact: persists, record: $symptom.record}
  then: {fact: dismissed, like: symptom, because: 'the service worked again after it'}

# Some work goes on beside a full disk or a denied file, so success in between is no recovery.
- rule: host-trouble-keeps-coming-back
  when:
    symptom: {fact: symptom, family: host, repeats: {min: 3}, worked: {max: 3}, vague: false}
    end: {fact: outcome, is: running}
  then: {fact: persists, like: symptom}
  examples:
    - alive: true
      cause: host.disk_full
      log: |
        ERROR append: no space left on device
        INFO request done
        ERROR append: no space left on device
        INFO request done
        ERROR append: no space left on device
        INFO request done

- rule: passed-some-time-ago
  when:
    symptom: {fact: symptom, age: {above: 4}, calm: {min: 1}, family: [network, upstream]}
    end: {fact: outcome, is: running}
  unless: {fact: complaint, after: symptom, calm: 0}
  then: {fact: dismissed, like: symptom, because: 'ordinary lines follow, and it did not come back'}

- rule: one-undated-error-beside-work
  when:
    symptom: {fact: symptom, age: {present: false}, repeats: 1}
    work: {fact: working, stream: {differs: $symptom.stream}}
    end: {fact: outcome, is: running}
  then: {fact: dismissed, like: symptom, because: 'it came once, at no known time, and the service is at work'}

- rule: optional-part-is-absent
  when:
    symptom: {fact: symptom, level: [plain, warning, info], text: {matches: '\b(?:optional|non-?fatal|continuing without)\b'}}
  then: {fact: dismissed, like: symptom, because: 'the program says that it can do without'}

- rule: start-up-error-of-another-run
  when:
    symptom: {fact: symptom, age: {present: false}, cause: [host.port_in_use, host.lock_held, host.missing_dependency, config.invalid]}
    end: {fact: outcome, is: [stopped, running]}
    old: {fact: uptime, ms: {min: 2000}}
    banner: {fact: [started, ready, working], stream: {differs: $symptom.stream}}
  then: {fact: dismissed, like: symptom, because: 'it has no time, and this run got past its start'}

- rule: worked-again-before-dying
  when:
    symptom: {fact: symptom, worked: {min: 1}, calm: {min: 2}, level: {not: fatal}}
    end: {fact: outcome, is: died}
  then: {fact: dismissed, like: symptom, because: 'the service worked again after it'}

- rule: dependency-answered-again
  when:
    symptom: {fact: symptom, family: [upstream, network]}
    proof: {fact: llm_replied, after: symptom}
  then: {fact: dismissed, like: symptom, because: 'the provider answered after it'}
  examples: [{log: "api error 429: slow down\n[agent] text from qq → response (9ms)", alive: true, reason: health check failed, cause: unknown}]

- rule: went-on-for-long
  when:
    symptom: {fact: symptom, calm: {min: 9}}
    end: {fact: outcome, is: [stopped, running]}
  then: {fact: dismissed, like: symptom, because: 'ordinary work went on after it'}

- rule: stopped-on-request
  when:
    symptom: {fact: symptom, any_level: false}
    end: {fact: outcome, is: stopped}
    asked: {fact: stop_requested}
  unless: {fact: [crash_loop, gave_up]}
  then: {fact: dismissed, like: symptom, because: 'the service was asked to stop, and did'}

- rule: gateway-errors-before-a-stop
  when:
    symptom: {fact: symptom, name: gateway_error_served}
    end: {fact: outcome, is: [stopped, died]}
  then: {fact: dismissed, like: symptom, because: 'a failed request does not end a proxy'}
  examples: [{log: '"GET / HTTP/1.1" 502 11', exit_code: 1, cause: unknown}]

- rule: finished-despite-a-warning
  when:
    symptom: {fact: symptom, level: warning, any_level: false}
    end: {fact: outcome, is: stopped}
  unless: {fact: [crash_loop, gave_up]}
  then: {fact: dismissed, like: symptom, because: 'it only warned, and ended in order'}

- rule: finished-after-an-error
  when:
    symptom: {fact: symptom, calm: {min: 3}, level: {not: fatal}, any_level: false}
    end: {fact: outcome, is: stopped}
  unless: {fact: [crash_loop, gave_up]}
  then: {fact: dismissed, like: symptom, because: 'it went on, and ended in order'}

- rule: finished-some-time-after
  when:
    symptom: {fact: symptom, age: {above: 1.5}, level: {not: fatal}, any_level: false}
    end: {fact: outcome, is: stopped}
  unless: {fact: [crash_loop, gave_up]}
  then: {fact: dismissed, like: symptom, because: 'it went on, and ended in order'}

- rule: vague-and-no-sign-of-failure
  when:
    symptom: {fact: symptom, vague: true, level: {not: [error, fatal]}, any_level: false}
    end: {fact: outcome, is: [stopped, running]}
  unless: {fact: uptime, ms: {max: 300}}
  then: {fact: dismissed, like: symptom, because: 'the wording is vague, and nothing says that the service failed'}

- rule: vague-and-routine
  when:
    symptom: {fact: symptom, vague: true, level: [info, debug], any_level: false}
  then: {fact: dismissed, like: symptom, because: 'the wording is vague, and the line is routine'}

# --- Level

- rule: only-advice
  when:
    fault: {fact: fault, level: [plain, warning], weight: {below: 86},
            text: {matches: '\b(?:consider|recommended|may result|might|often|deprecated|ignor(?:ed|ing)|falling back|using default)\b'}}
  then: {adjust: fault, by: -25, because: 'it reads as advice'}

- rule: only-a-warning
  when:
    fault: {fact: fault, level: warning, any_level: false}
  then: {adjust: fault, by: -10, because: 'only a warning'}

- rule: only-a-routine-line
  when:
    fault: {fact: fault, level: [info, debug], any_level: false}
  then: {adjust: fault, by: -24, because: 'logged as routine'}

- rule: fatal-line
  when:
    fault: {fact: fault, level: fatal, worked: 0}
  then: {adjust: fault, by: 2, because: 'logged as fatal'}

# --- Position beats frequency

- rule: some-lines-before-the-end
  when:
    fault: {fact: fault, calm: {min: 4}, level: {not: fatal}}
    end: {fact: outcome, is: [died, unstated]}
  then: {adjust: fault, by: -10, because: 'ordinary lines follow it'}

- rule: warning-some-lines-before-the-end
  when:
    fault: {fact: fault, calm: {min: 4}, level: warning}
    end: {fact: outcome, is: [died, unstated]}
  then: {adjust: fault, by: -20, because: 'the service went on after this warning'}

- rule: many-lines-before-the-end
  when:
    fault: {fact: fault, calm: {min: 25}}
    end: {fact: outcome, is: [died, unstated]}
  then: {adjust: fault, by: -35, because: 'many ordinary lines follow it'}

- rule: long-before-the-end
  when:
    fault: {fact: fault, age: {above: 600}, calm: {min: 1}}
    end: {fact: outcome, is: [died, unstated, stopped, running]}
  then: {adjust: fault, by: -25, because: 'more than ten minutes before the end'}
  examples: [{log: "2026-08-04 10:00:00 ERROR connection reset\n2026-08-04 13:00:00 INFO hello", exit_code: 1, cause: unknown}]

- rule: some-work-after
  when:
    fault: {fact: fault, worked: {min: 1}}
  then: {adjust: fault, by: -8, because: 'some work succeeded after it'}

- rule: much-work-after
  when:
    fault: {fact: fault, worked: {min: 10}}
  then: {adjust: fault, by: -30, because: 'much work succeeded after it'}

- rule: before-a-requested-stop
  when:
    fault: {fact: fault, any_level: false, calm: {min: 1}}
    asked: {fact: stop_requested, after: fault}
  then: {adjust: fault, by: -20, because: 'it came before an orderly stop'}
  examples: [{log: "ERROR connection refused\nINFO hello\nINFO received SIGTERM", exit_code: 1}]

- rule: other-trouble-is-more-recent
  when:
    fault: {fact: fault, calm: {min: 3}, age: {min: 2}, level: {not: fatal}}
    recent: {fact: fault, after: fault, cause: {differs: $fault.cause}, calm: {max: 2}, age: {below: 2}, weight: {min: 60},
             name: {not: gateway_error_served}, level: {not: [info, debug]}}
  unless: {fact: fault, cause: $fault.cause, age: {below: 2}}
  then: {adjust: fault, by: -24, because: 'it did not recur, and {recent.cause} came later'}

- rule: warning-before-a-different-error
  when:
    fault: {fact: fault, level: warning, any_level: false}
    last: {fact: complaint, level: [error, fatal], after: fault, frames: {present: true}}
    end: {fact: outcome, is: [died, unstated]}
  unless: {fact: fault, cause: $fault.cause, record: $last.record}
  then: {adjust: fault, by: -15, because: 'the crash after it says something else'}

- rule: later-error-is-unexplained
  when:
    fault: {fact: fault, calm: {min: 2}, level: {not: fatal}}
    last: {fact: complaint, level: fatal, after: fault}
    end: {fact: outcome, is: [died, unstated]}
  then: {adjust: fault, by: -10, because: 'a different, fatal error came later'}

# --- The root is rarely the last line

- rule: more-specific-in-the-same-record
  when:
    fault: {fact: fault}
    other: {fact: fault, record: $fault.record, weight: {above: $fault.weight}, cause: {differs: $fault.cause, not: process.panic}}
  then: {adjust: fault, by: -15, because: 'the same message shows {other.cause}'}

- rule: crash-wraps-another-failure
  when:
    crash: {fact: fault, cause: process.panic}
    inner: {fact: fault, record: $crash.record, cause: {not: process.panic}, weight: {min: 66}, depth: {min: $crash.depth}}
  then: {adjust: crash, by: -25, because: 'the crash only reports {inner.cause}'}

- rule: follows-from-an-earlier-error
  when:
    fault: {fact: fault}
    first: {fact: fault, before: fault, within: 35, cause: {differs: $fault.cause}, record: {differs: $fault.record},
            weight: {above: $fault.weight}, calm: {max: 3}, worked: 0, level: [plain, error, fatal]}
  unless: {fact: crashed_earlier, record: $first.record}
  then: {adjust: fault, by: -10, because: 'it follows from the earlier {first.cause}'}

# Logs without times or banners can hold the crashes of several runs back to back.
- rule: two-crashes-in-a-row
  when:
    earlier: {fact: fault, frames: {present: true}, age: {present: false}}
    later: {fact: fault, after: earlier, frames: {present: true}, record: {differs: $earlier.record}, weight: {min: 72}}
    end: {fact: outcome, is: [died, unstated, stopped]}
  then: {fact: crashed_earlier, like: earlier}

- rule: fatal-in-another-process
  when:
    earlier: {fact: fault, level: fatal}
    later: {fact: fault, after: earlier, level: [error, fatal], pid: {differs: $earlier.pid}, weight: {min: 72}}
  unless: {fact: fault, record: $later.record, after: earlier, within: 1}
  then: {fact: crashed_earlier, like: earlier}
  examples:
    - exit_code: 1
      cause: host.permission
      log: |
        Aug 04 13:18:10 box app[7]: FATAL no space left on device
        Aug 04 13:18:20 box app[9]: FATAL permission denied

- rule: superseded
  when:
    fault: {fact: fault}
    old: {fact: crashed_earlier, record: $fault.record}
  then: {adjust: fault, by: -25, because: 'another crash came after it'}

- rule: config-error-after-work
  when:
    fault: {fact: fault, name: [json_rejected, config_rejected, config_not_loaded, config_trouble, value_rejected]}
    work: {fact: [working, llm_replied], before: fault, stream: $fault.stream}
    banner: {fact: started, before: work}
  then: {adjust: fault, by: -15, because: 'it had been working with this config'}

- rule: never-got-going
  when:
    end: {fact: outcome, is: died, signal: {present: false}}
    young: {fact: uptime, ms: {max: 5000}}
  unless: {fact: [working, ready, llm_replied]}
  then: {fact: early_death}

- rule: over-at-once
  when:
    end: {fact: outcome, is: died, signal: {present: false}}
    young: {fact: uptime, ms: {max: 200}}
  unless: {fact: working}
  then: {fact: early_death}

- rule: value-refused-at-start
  when:
    fault: {fact: fault, name: [value_rejected, json_rejected, input_cut_short, file_missing], calm: {max: 3}}
    early: {fact: early_death}
    young: {fact: uptime, ms: {max: 1500}}
  then: {adjust: fault, by: 12, because: 'it died at start, where it reads its config and data'}

- rule: document-is-called-config
  when:
    fault: {fact: fault, name: json_rejected, context: {matches: 'config|settings'}}
  then: {adjust: fault, by: 14, because: 'the message speaks of config'}
  examples: [{log: 'reading settings: unexpected end of JSON input', exit_code: 1, cause: config.invalid}]

# --- The way it ended must fit

- rule: error-does-not-send-a-signal
  when:
    fault: {fact: fault, cause: {not: [process.oom, process.hang, process.killed, process.segfault]}}
    end: {fact: outcome, signal: [SIGKILL, SIGSEGV, SIGBUS, SIGILL, SIGFPE]}
  unless: {fact: alarm}
  then: {adjust: fault, by: -25, because: 'that does not explain {end.signal}'}

- rule: crash-for-lack-of-a-resource
  when:
    crash: {fact: fault, cause: [process.segfault, process.killed]}
    lack: {fact: fault, cause: [process.oom, host.limit], vague: false, calm: {max: 3}, level: {not: [info, debug]}}
  then: {adjust: crash, by: -20, because: 'it follows from {lack.cause}'}

- rule: crash-on-too-long-an-input
  when:
    crash: {fact: fault, name: [exception, uncaught]}
    said: {fact: context_too_long, record: $crash.record}
  then: {adjust: crash, by: -20, because: 'the provider refused too long an input'}
  examples: [{log: 'litellm.ContextWindowExceededError: prompt is too long', exit_code: 1, cause: unknown}]
