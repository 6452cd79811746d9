# HomeAgent: its data folder, its config database and the messages that are its own.
- layout: homeagent
  logs: log
  db: config.db
  db_snapshot: llm_snapshot.json
  baseline: recovery/network_baseline.json
  heartbeat_file: heartbeat
  heartbeat_socket: worker.ipc
  recovery_task: recovery/recovery_task.json
  reports: recovery_kb/diag_%Y-%m-%d_%H-%M-%S.json
  report_tool: diag_loc
  report_causes:
    config_corruption: [config]
    system_network: [network, upstream]
    code_panic_loop: [process.panic]
    process_instability: [process, host]
    unknown_mixed: [unknown]
  baseline_files:
    etc/resolv.conf: resolv_conf
    etc/hosts: hosts
    etc/environment: [proxy_env, 'file:/etc/environment']

- store: homeagent
  table: config
  settings: core.llm.
  sources: core.llm.sources.
  selected_by: core.llm.provider
  absent: ['<nil>', nil, 'null']
  required:
    base_url: '^https?://'
    model: '\S'
    adapter: '\S'

- fact: no_llm_provider
  cause: config.source_invalid
  weight: 70
  match: ['\bno LLM provider configured', '\badapter (?P<adapter>\S+) not loaded']
  says: ['The LLM source names an adapter, {adapter}, that is not loaded', 'HomeAgent has no usable LLM source']
  examples:
    - '[agent] process text error: agent: no LLM provider configured'
    - {line: '[agent] provider "main" failed: lua transform_request: adapter opnai not loaded', adapter: opnai}

- fact: llm_source_skipped
  match: '\bskip invalid llm source "(?P<llm_source>[^"]+)"'
  examples:
    - {line: '[homed] skip invalid llm source "main" (base_url="https://llm.example.net/v1" model="")', llm_source: main}

- fact: config_db_unreadable
  cause: config.db_corrupt
  weight: 91
  match: '(?:配置库压缩失败|flush config): .*(?:not a database|malformed)'
  examples: ['[homed] warning: 配置库压缩失败: file is not a database']

- fact: config_table_gone
  cause: config.db_missing
  weight: 70
  reads_quotes: true
  match: '(?:config_\w+ 执行失败|flush config): .*no such table: config\b'
  examples: ['[agent] tool config_set result: 工具 config_set 执行失败: no such table: config']

- fact: llm_probe_failed
  cause: upstream.down
  weight: 54
  match: '\bLLM API unreachable \(fail'
  says: "HomeAgent's probe of an LLM source fails, and gives no reason"
  examples: ['[homed] agent main: LLM API unreachable (fail 2)']

- fact: llm_replied
  role: working
  set: {proves: upstream}
  match: '\[agent\] (?:executing tool: |\S+ from \S+ → response|switched active provider)'
  examples:
    - '[agent] text from qq → response (4246ms, tools=[])'
    - '[agent] executing tool: webfetch (plugin=webfetch, id=call_1)'

- fact: started
  role: started
  match: '\[homed\] logging to '
  examples: ['bootstrap.go:96: [homed] logging to /srv/homed/log/homed_2026-08-04_13-59-09.log']

- fact: launched
  role: launched
  match: '\[guard\] worker up pid='
  examples: ['[guard] worker up pid=18529 boot=normal']

- fact: exit_reported
  role: exited
  match: '\[guard\] worker pid=\d+ (?:crashed: (?:exit status (?P<code>\d+)|signal: (?P<signal>\w[\w ]*\w))|requested restart \(exit (?P<code>42))'
  examples:
    - {line: '[guard] worker pid=18529 crashed: exit status 2', code: 2}
    - {line: '[guard] worker pid=19461 crashed: signal: killed', signal: killed}

- fact: stopped
  role: stopped
  match: '\[homed\] stopped$'
  examples: ['bootstrap.go:786: [homed] stopped']

# It never ends a run, so only `diag analyze` counts it.
- fact: panic_swallowed
  role: noise
  cause: process.panic
  match: '\[(?:stage|agent|plugin)\] (?:(?:tool |stop )\S+ )?(?:handler |\w+Loop )?panic\b'
  says: 'A handler panics, and HomeAgent goes on'
  examples:
    - '[stage] handler panic: runtime error: invalid memory address or nil pointer dereference'
    - '[agent] distillLoop panic recovered: runtime error: index out of range'

- fact: handled
  role: noise
  match:
    - '\[guard\] (?:starting, |worker pid=\d+ self-diagnosis)|\[agent\] tool \S+ timed out after|\(non-fatal|ONNX parser init'
  examples:
    - '[homed] warning: tracker mount overlay: permission denied (non-fatal: no overlay)'
