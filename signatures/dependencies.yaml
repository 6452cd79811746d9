# Programs, libraries, modules and classes that are absent or of the wrong version.
- fact: library_missing
  cause: host.missing_dependency
  weight: 92
  match:
    - '(?P<missing>[^\s"(]+): cannot open shared object file|\berror loading shared library (?P<missing>[^\s:]+)'
    - '\b(?:version \W(?:glibc|glibcxx|cxxabi|openssl)_\S+ not found|symbol lookup error|undefined symbol|error relocating|wrong elf class|invalid elf header|cpu isa level|error while loading shared libraries)'
  says: ['The library {missing} is missing', 'A shared library is missing or of the wrong version']
  advice: 'List what is unresolved with `ldd PROGRAM`, then install the package that provides it.'
  examples:
    - {line: 'mosquitto: error while loading shared libraries: libdlt.so.2: cannot open shared object file: No such file or directory', missing: libdlt.so.2}

- fact: module_missing
  cause: host.missing_dependency
  weight: 90
  match:
    - '\b(?:no module named|cannot find (?:module|package)|cannot load such file --|failed opening required|can''t locate) ''?(?P<missing>[\w@./:-]+)'
    - '\b(?:classnotfoundexception|noclassdeffounderror|could not find or load main class|unable to access jarfile):? (?P<missing>[\w./$-]+)'
    - '\b(?:importerror|unsatisfiedlinkerror|nosuchmethoderror|unsupportedclassversionerror|module not registered|loadlibrary failed|class \S+ not found|call to undefined function|could not find driver|could not load file or assembly)\b'
    - '\b(?:node_module_version|incompatible library version|you must install or update \.net|can only be run on amd64|failed to get the python codec)'
  examples:
    - {line: "ModuleNotFoundError: No module named 'sentry_sdk'", missing: sentry_sdk}
    - {line: 'Caused by: java.lang.ClassNotFoundException: org.postgresql.Driver', missing: org.postgresql.Driver}
    - "ImportError: cannot import name 'nope' from 'os'"
    - 'was compiled against a different Node.js version using NODE_MODULE_VERSION 127.'

- fact: command_missing
  cause: host.missing_dependency
  weight: 86
  match:
    - '(?P<missing>[^\s:]+): command not found|\d: (?:exec: )?(?P<missing>[^\s:]+): not found\W?$'
    - '\bspawn (?P<missing>\S+) enoent|\bcannot run program "(?P<missing>[^"]+)|\bfork/exec (?P<missing>\S+): no such'
  examples:
    - {line: '/srv/app/entrypoint.sh: line 9: exec: agentctl: not found', missing: agentctl}
    - {line: 'Error: spawn ffmpeg ENOENT', missing: ffmpeg}
