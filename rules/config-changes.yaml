# Which changed file is to blame. A wrong restore destroys good work, so a change needs a link to the failure.

# A `grievance` is a message that may be about config: a config error, or a last error that nothing else explains.
- rule: config-fault-is-a-grievance
  when:
    fault: {fact: fault, cause: config.invalid, name: {not: [value_rejected, file_missing]}}
  then: {fact: grievance, like: fault, sure: true}

- rule: refused-value-is-a-grievance
  when:
    fault: {fact: fault, name: value_rejected, calm: {max: 3}, worked: 0}
    end: {fact: outcome, is: died}
  unless: {fact: fault, cause: {not: [process.panic, config.invalid]}, weight: {min: 66}, calm: {max: 3}}
  then: {fact: grievance, like: fault, weight: 56, sure: false}

- rule: unexplained-last-error-is-a-grievance
  when:
    last: {fact: complaint, calm: {max: 3}, worked: 0}
    end: {fact: outcome, is: [died, unhealthy, unstated]}
  unless: {fact: fault, cause: {not: [process.panic, config.invalid]}, weight: {min: 66}, calm: {max: 3}}
  then: {fact: grievance, like: last, weight: 70, sure: false}

# Each `clue` links a grievance to a file. Only the clues of the best (lowest) rank count.
- rule: message-names-file-and-key
  when:
    said: {fact: grievance}
    edit: {fact: setting_changed, name: {mentioned_in: $said.context}, leaf: {mentioned_in: $said.context}}
  then: {fact: clue, like: said, rank: 1, path: $edit.path, key: $edit.key}

- rule: message-names-the-changed-key
  when:
    said: {fact: grievance}
    edit: {fact: setting_changed, leaf: {mentioned_in: $said.context, matches: '[_-]\w|(?-i:[a-z][A-Z])'},
           format: {not: [hosts, resolver]}}
  then: {fact: clue, like: said, rank: 2, path: $edit.path, key: $edit.key}

- rule: message-repeats-the-new-value
  when:
    said: {fact: grievance}
    edit: {fact: value_introduced, type: [path, name], token: {mentioned_in: $said.context}, format: {not: [hosts, resolver]}}
  then: {fact: clue, like: said, rank: 2, path: $edit.path, key: $edit.key}

- rule: message-names-the-changed-path
  when:
    said: {fact: grievance}
    edit: {fact: file_changed, path: {mentioned_in: $said.context, matches: /}, change: {not: mode}}
  then: {fact: clue, like: said, rank: 3, path: $edit.path}

- rule: message-names-the-changed-file
  when:
    said: {fact: grievance}
    edit: {fact: file_changed, name: {mentioned_in: $said.context, matches: '[._]|(?-i:[A-Z])'}, change: {not: mode}}
  then: {fact: clue, like: said, rank: 4, path: $edit.path}

- rule: crash-inside-a-changed-config-script
  when:
    said: {fact: grievance}
    edit: {fact: file_changed, name: {mentioned_in: $said.frames, matches: 'conf|settings'}}
  then: {fact: clue, like: said, rank: 4, path: $edit.path}
  examples:
    - exit_code: 1
      cause: config.invalid
      baseline: {app/settings.py: 'DEBUG = False'}
      current: {app/settings.py: 'DEBUG = Flase'}
      log: |
        Traceback (most recent call last):
          File "/srv/app/settings.py", line 1, in <module>
        NameError: name 'Flase' is not defined

- rule: file-no-longer-parses
  when:
    said: {fact: grievance, name: [config_syntax, json_rejected, config_rejected, config_not_loaded, config_trouble, value_rejected]}
    edit: {fact: parse_broken}
  then: {fact: clue, like: said, rank: 5, path: $edit.path}

- rule: config-error-names-a-plain-key
  when:
    said: {fact: grievance, sure: true}
    edit: {fact: setting_changed, leaf: {mentioned_in: $said.context}, format: {not: [hosts, resolver]}}
  then: {fact: clue, like: said, rank: 6, path: $edit.path, key: $edit.key}

- rule: error-repeats-a-new-word
  when:
    said: {fact: grievance}
    edit: {fact: value_introduced, type: word, format: {not: [hosts, resolver]},
           token: {mentioned_in: $said.text, matches: '^(?!(?:true|false|yes|off|error|warn|warning|info|debug|fatal|json|text|none|all)$)'}}
  then: {fact: clue, like: said, rank: 6, path: $edit.path, key: $edit.key}

- rule: something-is-undefined-since-a-setting-went
  when:
    said: {fact: grievance, sure: true, text: {matches: '\b(?:undefined|null|none|nil|empty|missing|required)\b'}}
    edit: {fact: setting_changed, new: {present: false}}
    file: {fact: config_edit, path: $edit.path}
  unless: {fact: config_edit, path: {differs: $edit.path}}
  then: {fact: clue, like: said, rank: 7, path: $edit.path, key: $edit.key}

- rule: crash-on-a-key-that-was-removed
  when:
    said: {fact: grievance, text: {matches: '\bkey ?(?:error|not found)|\bkeynotfound|no(?:option|section|suchelement)|\b(?:undefined|missing|no such) (?:array )?(?:key|index)'}}
    edit: {fact: setting_changed, new: {present: false}, leaf: {mentioned_in: $said.text}, format: {not: [hosts, resolver]}}
  then: {fact: clue, like: said, rank: 6, path: $edit.path, key: $edit.key}
  examples:
    - exit_code: 1
      branch: restore_config
      baseline: {app.json: '{"threads": 4}'}
      current: {app.json: '{"treads": 4}'}
      log: |
        Traceback (most recent call last):
          File "/srv/app/main.py", line 9, in <module>
        KeyError: 'threads'

- rule: not-found-since-a-name-changed
  when:
    said: {fact: grievance, text: {matches: '(?:status|code|http|error)\W+404\b|\b404\W+(?:client error|not found)'}}
    edit: {fact: setting_changed, old: {present: true}, leaf: {matches: 'model|url|endpoint|deployment|bucket'}}
  then: {fact: clue, like: said, rank: 6, path: $edit.path, key: $edit.key}

- rule: file-that-a-service-may-read
  when:
    edit: {fact: file_changed, change: {not: mode}, format: {not: [hosts, resolver, name-services, bystander]}}
  then: {fact: config_edit, like: edit}

- rule: only-one-config-changed
  when:
    said: {fact: grievance, name: [config_rejected, config_not_loaded, config_syntax, config_trouble]}
    edit: {fact: config_edit, format: {not: environment}}
  unless:
    - {fact: config_edit, path: {differs: $edit.path}, format: {not: environment}}
    - {fact: grievance, path: {present: true}}
  then: {fact: clue, like: said, rank: 7, path: $edit.path}
  examples: [{log: 'Error: invalid configuration', exit_code: 1, branch: restore_config,
              baseline: {etc/app.conf: 'workers 4'}, current: {etc/app.conf: 'workers 0'}}]

- rule: only-one-config-changed-before-an-early-death
  when:
    said: {fact: grievance, name: value_rejected}
    young: {fact: uptime, ms: {max: 1500}}
    edit: {fact: config_edit}
  unless:
    - {fact: config_edit, path: {differs: $edit.path}}
    - {fact: grievance, path: {present: true}}
    - {fact: fault, name: bug}
    - {fact: [working, ready], age: {max: 0.2}, stream: $said.stream}
  then: {fact: clue, like: said, rank: 8, path: $edit.path}

- rule: change-breaks-config
  when:
    clue: {fact: clue}
  unless:
    - {fact: clue, rank: {below: $clue.rank}}
    - {fact: file_changed, path: $clue.path, format: bystander}
  then: {fact: blamed, like: clue}

- rule: restore-what-broke-the-config
  when:
    blamed: {fact: blamed}
  then:
    cause: config.invalid
    confidence: $blamed.weight
    bonus: 10
    target: $blamed.path
    key: $blamed.key
    because: ['The change to {key} in {path} broke its config', 'The change to {path} broke its config']

- rule: crash-follows-from-the-config
  when:
    blamed: {fact: blamed}
    crash: {fact: fault, cause: process.panic}
  then: {adjust: crash, by: -20, because: 'it follows from the change to {blamed.path}'}

- rule: parse-error-with-a-broken-file
  when:
    fault: {fact: fault, name: json_rejected}
    edit: {fact: parse_broken, format: json}
  then: {adjust: fault, by: 22, because: '{edit.path} no longer parses'}

# A silent early death beside a config that stopped parsing.
- rule: broken-file-and-early-death
  when:
    edit: {fact: parse_broken}
    end: {fact: outcome, is: died, signal: {present: false}}
    young: {fact: uptime, ms: {max: 10000}}
  unless: {fact: [fault, blamed]}
  then: {cause: config.invalid, confidence: 62, target: $edit.path, because: '{edit.path} no longer parses: {problem}'}
  examples: [{exit_code: 1, uptime_ms: 40, cause: config.invalid, baseline: {app.json: '{}'}, current: {app.json: '{'}}]

# --- Other failures right after that very setting changed

- rule: failing-port-is-new
  when:
    fault: {fact: fault, cause: [host.port_in_use, host.permission, upstream.down, network.tls]}
    edit: {fact: value_introduced, type: number, token: $fault.port}
  unless: {fact: proxy_changed, key: $edit.key}
  then: {fact: provoked, like: fault, changed: $edit.path, key: $edit.key}
  examples: [{log: 'listen tcp :9090: bind: address already in use', exit_code: 1, branch: restore_config,
              baseline: {app.conf: 'port 8080'}, current: {app.conf: 'port 9090'}}]

- rule: failing-name-or-path-is-new
  when:
    fault: {fact: fault, family: [network, upstream, host], cause: {not: [network.proxy, host.disk_full, upstream.rate_limited]}}
    edit: {fact: value_introduced, type: [name, path], token: {mentioned_in: $fault.text}, format: {not: [hosts, resolver, bystander]}}
  unless: {fact: [proxy_changed, proxy_bypass_changed], key: $edit.key}
  then: {fact: provoked, like: fault, changed: $edit.path, key: $edit.key}

- rule: rejected-credential-is-new
  when:
    fault: {fact: fault, cause: upstream.auth}
    edit: {fact: credential_changed}
  then: {fact: provoked, like: fault, changed: $edit.path, key: $edit.key}

- rule: memory-setting-is-new
  when:
    fault: {fact: fault, cause: process.oom}
    edit: {fact: memory_setting_changed}
  then: {fact: provoked, like: fault, changed: $edit.path, key: $edit.key}

- rule: limit-setting-is-new
  when:
    fault: {fact: fault, cause: host.limit}
    edit: {fact: limit_setting_changed}
  then: {fact: provoked, like: fault, changed: $edit.path, key: $edit.key}
  examples: [{log: 'accept4: too many open files', exit_code: 1, branch: restore_config,
              baseline: {app.service: 'LimitNOFILE=65536'}, current: {app.service: 'LimitNOFILE=64'}}]

- rule: config-now-asks-for-what-is-not-installed
  when:
    fault: {fact: fault, cause: host.missing_dependency}
    edit: {fact: value_introduced, type: {not: number}, token: {mentioned_in: $fault.text}, format: {not: [hosts, resolver, bystander]}}
  unless: {fact: fault, record: $fault.record, missing: {present: true, not: $edit.token}}
  then:
    cause: config.invalid
    confidence: $fault.weight
    bonus: 5
    target: $edit.path
    key: $edit.key
    explains: fault
    because: '{edit.key} in {edit.path} now asks for {token}, which is not installed'

- rule: shell-trips-over-a-changed-variable-file
  when:
    fault: {fact: fault, cause: host.missing_dependency, text: {matches: ': (?:line )?\d+: .*not found$'}}
    edit: {fact: file_changed, format: environment, name: {mentioned_in: $fault.text}}
  then:
    cause: config.invalid
    confidence: $fault.weight
    bonus: 5
    target: $edit.path
    explains: fault
    because: 'A shell reads part of {edit.path} as a command; a value with a space needs quotes'
  examples: [{log: '/etc/shop.env: line 1: db: command not found', exit_code: 127, branch: restore_config,
              baseline: {etc/shop.env: 'NAME=x'}, current: {etc/shop.env: 'NAME=x db'}}]

- rule: restore-what-provoked-the-failure
  when:
    fault: {fact: provoked}
  then:
    cause: $fault.cause
    branch: restore_config
    confidence: $fault.weight
    bonus: 4
    target: $fault.changed
    key: $fault.key

# --- Compared, and nothing to put back

- rule: too-vague-to-restore
  when:
    fault: {fact: [fault, guess], cause: [config.invalid, network.dns], weight: {below: 74}}
  then: {cause: $fault.cause, branch: call_operator, confidence: $fault.weight, bonus: 1}

- rule: nothing-to-restore
  when:
    fault: {fact: fault, cause: [config.invalid, network.proxy, network.dns]}
    compared: {fact: trees_compared}
  then: {cause: $fault.cause, branch: call_operator, confidence: $fault.weight, bonus: 1}
