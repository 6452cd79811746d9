# Lines that continue a record. Indented and blank lines always do. Case matters.
#   frames          stack frames: part of the record, never evidence
#   fillers         the like, which say nothing of where it failed
#   source_frames   frames followed by quoted source, and at last by the exception itself
#   pointers        marks under a line of source
#   causes          what follows is nearer the root
#   effects         what follows wraps what came before
- trace: python
  source_frames: '^\s*File "[^"]*", line \d+'
  effects:
    - '^\s*(?:During handling of the above exception|The above exception was the direct cause)'
  examples:
    - '  File "/srv/app/shop.py", line 35, in <module>'
    - 'During handling of the above exception, another exception occurred:'

- trace: jvm-node-dotnet
  frames:
    - '^\s+(?:at|在|bei|à|в) \S'
    - '^(?:at [\w$.<>/]+ ?\(|\s*\.\.\. \d+ (?:more|common frames|lines matching)|\s*--- End of |Node\.js v\d|\s*\}$)'
  pointers: '^\s*[~^]*\^[~^]*$'
  causes: '^\s*(?:Caused by\b|\[?cause\]?: |---> |Emitted ''error'' event)'
  examples:
    - '    at Object.tool (/srv/app/bot.js:27:67)'
    - '   在 System.Net.Sockets.Socket.Bind(EndPoint localEP)'
    - "\t... 2 more"
    - '            ^'
    - 'Caused by: java.io.IOException: HTTP 401'
    - ' ---> System.Net.Sockets.SocketException (111): Connection refused'

- trace: go
  frames:
    - '^(?:created by \S+|[\w./%*()\[\]-]*[./][\w.%*()\[\]-]+\((?:0x|\{|\.\.\.|\)$)|panic\(\{?0x)'
  fillers: '^(?:goroutine \d+ .*\]:$|runtime stack:|\[signal SIG|\s+\S+\.(?:go|s):\d+(?: |$)|(?:runtime(?:/debug)?\.\w+|panic)\()'
  examples:
    - 'goroutine 1 [running]:'
    - 'main.(*Session).Add(...)'
    - '[signal SIGSEGV: segmentation violation code=0x1 addr=0x10 pc=0x6ae30f]'
    - "\t/srv/build/relay/main.go:28 +0x96f"

- trace: rust-and-native
  frames:
    - '^(?:\s*\d+: +(?:0x[0-9a-f]+ |<|\w+::|rust_begin|main$)|\S+\([\w+]*\)\s?\[0x[0-9a-f]+\]|\s*#\d+ +0x)'
  fillers: '^(?:stack backtrace:|note: run with `RUST_BACKTRACE|\s*\d+: +(?:(?:__rustc::)?rust_begin|(?:core|std)::))'
  examples:
    - '   3: app::run'
    - '   2: core::result::unwrap_failed'
    - 'mariadbd(handle_fatal_signal+0x269)[0x55d18eb6c0f9]'

- trace: ruby
  frames: '^(?:\s+from \S+:\d+|\s*[\w./<>:-]+:\d+:in [`''][^'']*''$)'
  examples: ["\tfrom /srv/app/worker.rb:12:in `run'"]

- trace: php
  frames: '^(?:Stack trace:|#\d+ (?:\{main\}|\[internal|/\S+\(\d+\)))'
  effects: '^Next [\w\\]+(?:Exception|Error)\b'
  examples:
    - '#0 /srv/app/worker.php(12): PDO->__construct()'
    - 'Next Doctrine\DBAL\Exception: Failed to connect to the database'

- trace: erlang
  frames: '^\s+(?:in (?:function|call from) |\([\w.]+ [\d.]+\) \S+:\d+: )'
  examples:
    - '      in function  gen_server:init_it/6 (gen_server.erl, line 835)'
    - '    (elixir 1.14.0) lib/enum.ex:975: Enum.each/2'
