# Text that a program only repeats: chat, URLs, queries. It is blanked before signatures look; case matters.
# The group `quote` is what goes, or else the whole match. `at` limits an entry to lines of those levels.
- quote: request-line
  match:
    - '"(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS) (?P<quote>/[^"]*?)(?: HTTP/[\d.]+)?"'
    - '(?<=" \d{3} [\d-]+ )"[^"]*" "[^"]*"'
    - '\b(?:STATEMENT|statement|referrer|Failed process was running): .*'
  examples:
    - '"GET /docs/errors/out-of-memory HTTP/1.1" 404 153 "-" "curl/7.88.1"'
    - "STATEMENT:  select 'permission denied'"

- quote: labelled-user-text
  match: '\b(?:prompt|question|subject|title|user_input|user said|user message)(?:: |=)(?:"(?:[^"\\]|\\.)*"|''[^'']*''|.*)'
  examples: ['slot launch: task 14539 | prompt: My pod was OOMKilled']

- quote: strings-in-routine-lines
  at: [debug, info]
  match:
    - '(?<![\w''])(?:"(?:[^"\\]|\\.)*"|''[^'']* [^'']*''(?!\w))'
    - '\b(?:text|input|query|content|body|result|received|chat|reply|said|from \S+)(?:: |=).*'
  examples:
    - "ticket 29043 received: 'My pod was OOMKilled: out of memory'"

- quote: strings-after-a-label
  at: plain
  match: '\b(?:text|input|query|content|received|chat|said)(?:: |=)(?:"(?:[^"\\]|\\.)*"|''[^'']*'')'
  examples: ['call 24833 input="Explain Segmentation fault"']

- quote: homed-echoes
  match: '\[agent\] (?:tool \S+ (?:result|raw_arguments)|(?:interrupt|dropped duplicate input|command|event) from \S+|enqueued consolidation task): (?P<quote>.*)'
  examples: ['task.go:862: [agent] tool webfetch result: map[title:How to fix Out of memory]']

- quote: rust-string-in-a-panic
  match: '(?:\) of|when slicing|out of bounds of) (?P<quote>`.*)'
  examples: ["byte index 24 is not a char boundary; it is inside 'é' (bytes 23..25) of `connection refused`"]

- quote: unit-names
  match: '(?<![\w/@.-])[\w@.-]++(?<=\.service)(?=: | - |\.?$)'
  examples: ['find-corrupt.service: Consumed 2.1s CPU time.']
