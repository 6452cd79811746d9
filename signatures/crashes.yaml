# How runtimes end a process: uncaught exceptions, bugs, native crashes, deadlocks and exhausted heaps.

# An exception that names nothing more specific. Most wrap another failure, so it weighs little.
- fact: exception
  cause: process.panic
  weight: 58
  match:
    - '^traceback \(most recent call last\)|^exception group traceback'
    - '^(?:[\w$]+[.:\\]{1,2})*(?:[a-z]\w+error|\w*exception)(?: \[\w+\])?(?::|$)'
    - ':\d+:in .* \([\w:]+\)$|^\*\* (?:\(exit\)|exception|generic server)|\bexception (?:error|exit): '
  examples:
    - 'Traceback (most recent call last):'
    - 'java.lang.IllegalStateException: goal 3227 could not be planned'
    - "-e:1:in `<main>': boom (RuntimeError)"

- fact: panic_recovered
  cause: process.panic
  weight: 58
  match: '\b(?:panic (?:recovered|serving)|recovered (?:from )?(?:a )?panic)\b'
  examples: ['http: panic serving 10.0.0.7:51334: order 12 has no lines', 'ERROR recovered from panic: boom']

- fact: uncaught
  cause: process.panic
  weight: 62
  fatal: true
  match:
    - '^\W*panic: |\bthread ''[^'']*''(?: \(\d+\))? panicked at'
    - '^exception in thread "main"|\b(?:unhandled|uncaught) ?(?:exception|(?:promise ?)?rejection)|\bfatal error: +uncaught'
    - '\bterminate called (?:after throwing|without)|\b(?:init terminating in do_boot|kernel pid terminated)'
  examples:
    - 'panic: Unable to create mmap-ed active query log'
    - "thread 'main' (23971) panicked at e.rs:3:57:"
    - 'Unhandled exception. System.InvalidOperationException: boom'
    - "terminate called after throwing an instance of 'std::runtime_error'"

- fact: bug
  cause: process.panic
  weight: 83
  match:
    - '\b(?P<error>(?:type|attribute|index|name|key|zerodivision|unboundlocal|recursion|assertion|reference|range|nomethod|systemstack|divisionbyzero|functionclause|match)error)\b(?!: fetch failed)'
    - '\b(?P<error>(?:nullpointer|nullreference|\w*indexoutof(?:bounds|range)|classcast|concurrentmodification|arithmetic|invalidcast)exception|stackoverflowerror)\b'
    - '\b(?:runtime error: (?:invalid memory|index out|slice bounds|integer divide)|assignment to entry in nil map|concurrent map |interface conversion: |of (?:closed channel|unlocked mutex)|fatal error: stack overflow)'
    - '\b(?:index out of bounds|on a `none` value|is not a char boundary|attempt to \w+ (?:with overflow|by zero)|has overflowed its stack|call to a member function|badarith|function_clause|badmatch|case_clause)'
    - '\b(?:not an? (?:hash|array|code|scalar) reference|can''t (?:call method|use an undefined value|use string)|undefined subroutine|illegal division by zero|attempt to (?:index|call) a nil)'
    - '\bassert(?:ion)?\b.* failed|\bfailed assertion|\bassertion failure'
  says: ['It crashed on a bug in its own code ({error})', 'It crashed on a bug in its own code']
  examples:
    - {line: "AttributeError: 'NoneType' object has no attribute 'strip'", error: AttributeError}
    - 'Exception in thread "main" java.lang.NullPointerException: Cannot invoke "String.length()"'
    - 'panic: runtime error: invalid memory address or nil pointer dereference'
    - 'Not a HASH reference at /srv/app/quotes.pl line 14.'
    - "thread 'main' has overflowed its stack"
    - "app: main.c:10: main: Assertion `n > 0' failed."

- fact: native_crash
  cause: process.segfault
  weight: 88
  any_level: true
  match:
    - '\b(?:segmentation fault|segfault at|bus error|illegal instruction|floating point exception|general protection fault|trap (?:invalid opcode|divide error))'
    - '\bsig(?:segv|bus|ill|fpe)\b|\b(?:on|by|got|with|fatal|caught|received|crash:) signal\W{1,3}(?:11|7|4|8)\b'
    - '\b(?:double free|(?:free|munmap_chunk|realloc)\(\): invalid|malloc\(\): |corrupted (?:size vs|double-linked)|(?:stack smashing|buffer overflow) detected)'
    - '\b(?:fatal error has been detected by the java runtime|unexpected signal during runtime execution|exception code: 0xc0000(?:005|374|409|01d)|accessviolationexception)'
  examples:
    - 'app[6419]: segfault at 2 ip 00007fbe07262746 sp 00007fffe971b0c8 error 4 in libc-2.23.so'
    - '[alert] 28#28: worker process 41 exited on signal 11'
    - 'free(): double free detected in tcache 2'
    - '# A fatal error has been detected by the Java Runtime Environment:'

- fact: heap_exhausted
  cause: process.oom
  weight: 91
  match:
    - 'memoryerror\b|\boutofmemoryexception|\bbad_alloc\b|\bheap out of memory|\breached heap limit'
    - '\b(?:allowed memory size of \d+ bytes exhausted|memory allocation of \d+ bytes failed|could not reserve enough space|gc overhead limit)'
  exclude: 'native thread|onoutofmemoryerror'
  says: 'It ran out of heap memory'
  examples:
    - 'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space'
    - 'memory allocation of 70368744177664 bytes failed'

- fact: deadlock
  cause: process.hang
  weight: 90
  match:
    - '\b(?:all goroutines are asleep|no live threads left|java-level deadlock|deadlock detected in|maximum execution time of \d+ seconds? exceeded)'
    - '^timeout \(\d+:\d\d:\d\d[.\d]*\)!'
  says: 'It is deadlocked or stuck'
  examples:
    - 'fatal error: all goroutines are asleep - deadlock!'
    - 'Timeout (0:00:02)!'
