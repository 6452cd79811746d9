# A damaged config database explains the errors that follow from it. A full disk is cleared first: it may be why.
- rule: store-is-corrupt
  when:
    db: {fact: db_corrupt}
  unless: {fact: fault, cause: host.disk_full, worked: {max: 9}}
  then: {cause: config.db_corrupt, confidence: 97, target: $db.path, because: '{path} is damaged: {problem}'}

- rule: store-is-missing
  when:
    db: {fact: db_missing}
  unless: {fact: fault, cause: host.disk_full, worked: {max: 9}}
  then: {cause: config.db_missing, confidence: 96, target: $db.path, because: '{path} has no config: {problem}'}

- rule: store-is-corrupt-on-a-full-disk
  when:
    db: {fact: [db_corrupt, db_missing]}
    disk: {fact: fault, cause: host.disk_full, worked: {max: 9}}
  then:
    cause: host.disk_full
    confidence: 92
    because: 'The disk is full, and {db.path} is damaged or empty'
    advice: ['Free space first: `df -h {db.path}`.', 'Then restore the database.']

- rule: damage-is-in-the-store
  when:
    db: {fact: db_corrupt}
    echo: {fact: fault, name: [store_damaged, no_llm_provider, config_db_unreadable]}
  unless: {fact: fault, cause: host.disk_full, worked: {max: 9}}
  then: {cause: config.db_corrupt, confidence: 98, target: $db.path, explains: echo, because: '{db.path} is damaged: {problem}'}

- rule: store-is-sound
  when:
    fault: {fact: fault, cause: [config.db_corrupt, config.db_missing]}
    db: {fact: db_sources}
  then: {adjust: fault, by: -50, because: 'the database checks out now'}

- rule: damaged-database-is-the-config-store
  when:
    fault: {fact: fault, name: store_damaged}
    own: {fact: fault, name: config_db_unreadable, record: $fault.record}
  then: {adjust: fault, by: -50, because: 'that database is its config store'}

- rule: only-source-is-invalid
  when:
    bad: {fact: source_invalid}
    all: {fact: db_sources, usable: 0}
  then:
    cause: config.source_invalid
    confidence: 96
    target: $bad.path
    key: $bad.key
    because: 'No LLM source is usable: {key} {problem}'

- rule: selected-source-is-invalid
  when:
    bad: {fact: source_invalid, selected: true}
    all: {fact: db_sources, usable: {min: 1}}
  then:
    cause: config.source_invalid
    confidence: 74
    target: $bad.path
    key: $bad.key
    because: 'The selected LLM source is skipped: {key} {problem}'

# The other sources still serve, so this is worth knowing but explains no failure.
- rule: spare-source-is-invalid
  when:
    bad: {fact: source_invalid, selected: false}
    all: {fact: db_sources, usable: {min: 1}}
  then: {cause: config.source_invalid, confidence: 35, because: 'a spare LLM source is skipped: {key} {problem}'}

- rule: no-source-at-all
  when:
    all: {fact: db_sources, usable: 0, unusable: 0}
    lost: {fact: fault, name: no_llm_provider}
  then: {cause: config.source_invalid, confidence: 90, target: $all.path, because: '{all.path} holds no LLM source'}

- rule: adapter-is-not-loaded
  when:
    lost: {fact: fault, name: no_llm_provider, adapter: {present: true}}
    all: {fact: db_sources}
  then: {cause: config.source_invalid, confidence: $lost.weight, bonus: 20, target: $all.path}

- rule: source-skipped-at-start
  when:
    lost: {fact: fault, name: no_llm_provider}
    skipped: {fact: llm_source_skipped}
  unless: {fact: db_sources}
  then: {cause: config.source_invalid, confidence: 88, because: 'The LLM source {llm_source} is incomplete and was skipped'}
  examples:
    - alive: true
      cause: config.source_invalid
      log: |
        2026/08/04 13:59:09 [homed] skip invalid llm source "main" (base_url="https://llm.example.net/v1" model="")
        2026/08/04 14:00:22 [agent] process text error: agent: no LLM provider configured
