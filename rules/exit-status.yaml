# What the way a run ended says by itself. Exit codes are hints, so a line in the log outweighs most of these.
- rule: crash-signal
  when:
    end: {fact: outcome, signal: [SIGSEGV, SIGBUS, SIGILL, SIGFPE]}
  unless: {fact: fault, cause: process.oom, calm: {max: 3}, level: {not: [info, debug]}}
  then: {cause: process.segfault, confidence: 94}

- rule: aborted
  when:
    end: {fact: outcome, signal: [SIGABRT, SIGTRAP]}
  then: {cause: process.panic, confidence: 55, because: 'It aborted itself ({signal})'}
  examples: [{signal: ABRT, cause: process.panic}]

- rule: killed
  when:
    end: {fact: outcome, is: died, signal: [SIGKILL, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM]}
  unless:
    - {fact: alarm}
    - {fact: stop_requested, stream: -1}
    - {fact: fault, name: [oom_killed, watchdog_fired], calm: {max: 24}}
  then: {cause: process.killed, confidence: 76}

- rule: killed-while-failing
  when:
    end: {fact: outcome, signal: SIGKILL}
    why: {fact: alarm}
  then: {cause: process.killed, confidence: 52}

- rule: would-not-stop
  when:
    end: {fact: outcome, signal: SIGKILL}
    asked: {fact: stop_requested, stream: -1}
  then: {cause: process.hang, confidence: 65, because: 'It did not stop when asked, and was killed'}
  examples: [{signal: KILL, reason: stop requested, cause: process.hang}]

- rule: file-size-limit
  when:
    end: {fact: outcome, signal: [SIGXFSZ, SIGXCPU]}
  then: {cause: host.limit, confidence: 85, because: 'It exceeded its file size or CPU time limit ({signal})'}
  examples: [{exit_code: 153, cause: host.limit}]

- rule: call-forbidden
  when:
    end: {fact: outcome, signal: SIGSYS}
  then:
    cause: host.permission
    confidence: 80
    because: 'A seccomp filter killed it for a forbidden system call'
    advice: 'See which: `journalctl -k -g type=1326`. Then allow it in SystemCallFilter= or the container profile.'
  examples: [{signal: SYS, cause: host.permission}]

- rule: command-not-found
  when:
    end: {fact: outcome, code: [127, 203]}
  then: {cause: host.missing_dependency, confidence: 68, because: 'Its program, or a library that it needs, was not found'}

- rule: command-not-executable
  when:
    end: {fact: outcome, code: 126}
  then: {cause: host.permission, confidence: 62, because: 'Its program could not be executed'}
  examples: [{exit_code: 126, cause: host.permission}]

- rule: program-to-spawn-is-missing
  when:
    gone: {fact: fault, name: file_missing, frames: {matches: '_execute_child|ProcessBuilder|child_process|Process\.Start'}, calm: {max: 3}}
  then:
    cause: host.missing_dependency
    confidence: 88
    explains: gone
    because: 'A program that it runs is not installed, or not on its PATH'

# --- Nothing is wrong

- rule: unresolved-error
  when:
    last: {fact: complaint, level: [error, fatal], calm: {max: 1}, worked: 0}
  unless:
    - {fact: stop_requested}
    - {fact: dismissed, record: $last.record}
  then: {fact: doubt, like: last}

- rule: loop-is-never-healthy
  when:
    loop: {fact: [crash_loop, gave_up]}
  unless: {fact: stop_requested, stream: -1}
  then: {fact: doubt, like: loop}

- rule: stopped-as-asked
  when:
    end: {fact: outcome, is: stopped}
    asked: {fact: stop_requested}
  unless: {fact: [fault, doubt]}
  then: {cause: none, confidence: 94, because: 'Nothing is wrong: it was asked to stop, and did'}

- rule: stopped-as-asked-with-an-odd-code
  when:
    end: {fact: outcome, is: died, signal: {present: false}}
    asked: {fact: stop_requested, stream: -1}
  unless:
    - {fact: complaint, level: [error, fatal], calm: {max: 3}}
    - {fact: fault, calm: {max: 3}, weight: {min: 70}}
  then: {cause: none, confidence: 66, because: 'Nothing is wrong: it was asked to stop, and code {code} is how it does so'}
  examples: [{exit_code: 1, reason: stop requested, cause: none}]

- rule: ended-in-order
  when:
    end: {fact: outcome, is: stopped}
  unless:
    - {fact: doubt}
    - {fact: fault, weight: {min: 60}}
  then: {cause: none, confidence: 78, because: 'Nothing is wrong: it ended in order'}

- rule: running-without-trouble
  when:
    end: {fact: outcome, is: running}
  unless:
    - {fact: doubt}
    - {fact: fault, age: {not: 0}, calm: {max: 0}}
  then: {cause: none, confidence: 60, because: 'Nothing is wrong: it is running, and any errors have passed'}

- rule: running-and-working
  when:
    end: {fact: outcome, is: running}
    work: {fact: [working, llm_replied, ready], worked: 0}
  unless: {fact: [fault, doubt]}
  then: {cause: none, confidence: 82, because: 'Nothing is wrong: it is running, and any errors have passed'}

- rule: log-ends-well
  when:
    end: {fact: outcome, is: unstated}
    last: {fact: [stopped, stop_requested, working, llm_replied, ready], worked: 0}
  unless:
    - {fact: doubt}
    - {fact: complaint, level: [error, fatal], calm: {max: 5}, worked: 0}
    - {fact: complaint, after: last, calm: {max: 1}, level: {not: warning}, age: {present: false}}
    - {fact: fault, calm: {max: 3}, worked: 0}
  then: {cause: none, confidence: 56, because: 'Nothing looks wrong: the log ends in ordinary work or an orderly stop'}
