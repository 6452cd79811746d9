# What makes two failures the same one. No signature or rule takes part, so editing those never orphans a case.
# In a failure's lines, whatever `match` finds is masked, except the group `keep`; the leftmost match wins and case matters.
- fingerprint: common
  # They mark a line that has no level as part of the failure.
  words: '(?i:error|exception|fatal|fail|panic|abort|cannot|can''t|could ?n|unable|invalid|denied|refus|unknown|expected|illegal|missing|not found|no such|no space|timed? ?out|too many|out of|unreachable|corrupt|malformed|\bbad\b|\bmust\b|错误|失败|异常)'
  # Changes to files of these formats, and settings of these kinds, are part of it even when no line names them.
  formats: [hosts, resolver]
  settings: [proxy_changed]
  match:
    # errno, HTTP, exit and signal codes, but not a pid that follows the level
    - '(?P<keep>(?!ERROR\]? +\[?\d+\]? (?!\(|at line))(?i:\b(?:errno|errcode|os error|error(?:[ _]?code)?|status(?:[ _]?code)?|code|signal|sqlstate|winerror|http(?:/[\d.]+)?|rc|returned|response|exit(?:ed)?(?: with)?))\W{1,4}-?(?:0x[0-9a-fA-F]{8}|\d{1,5}[A-Z]?\d{0,2})(?![\w]|[.:/-]\d))'
    - '(?P<keep>(?<![\w.:#/-])[45]\d\d(?= (?:Client|Server|Bad|Unauth|Payment|Forbidden|Not |Conflict|Gone|Too Many|Unprocessable|Internal|Service|Gateway|Overloaded))|(?<=\()\d{1,5}(?=: [A-Z]|, b?["'']|\) [A-Z]))'
    # vendor codes, and names that only look like numbers
    - '(?P<keep>\b(?:(?:ORA|MY|SQL|TNS|PLS|CVE|AH|CR|MSB|CS|TS|NU|WFLY[A-Z]*|HHH|AMQ|ERR|[EPZ])[-_]?\d{3,6}|x509|utf-?\d+|sha\d+|md5|[iI][pP]v[46]|s3|ec2|base64|u?int\d+|float\d+)\b(?! \d\d:))'
    # the values of fields that name one machine, person or request
    - '(?P<keep>(?i:\b(?:\w*[_.]id|id|uuid|trace|span|host(?:name)?|node|pod|instance|container|user(?:name)?|client|peer|remote|session|thread|tenant|customer|account|org|job|req|request)["'']?(?:=|: ?(?=["''])| (?=["'']))))["'']?[^\s"'',;)]+["'']?'
    - '(?P<keep>\bfor (?:tenant|customer|account|user) )[\w.@-]+'
    # a relative module is a name in the code, not a place on this machine
    - '(?P<keep>\bmodule ''\.{1,2}/[\w./-]+'')'
    # a JVM frame's module, URLs, addresses and paths
    - '(?<=^at )[a-z][\w.@-]*/+(?=[a-z][\w.$]+\()'
    - '\b[a-z][a-z0-9+]*://[^\s"''<>]*[^\s"''<>.,:;)]|[\w.+-]+@[\w.-]+|\[?[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*\d[0-9a-f:]*\]?(?::\d+)?'
    - '(?<![\w./-])(?:[a-z][a-z0-9.-]*:\d{2,5}\b|(?:[a-z0-9-]+\.)+(?:com|net|org|io|dev|ai|cn|de|internal|local|lan|test|svc|example)\b(?![.\w]))'
    - '(?:[A-Za-z]:\\|(?<![\w*)\]])(?:~|\.{1,2})?/|\b[\w.@-]+/(?=[\w.@-]+(?:/|\.[a-z]+\b)))[^\s"'':,;()]*(?!\S*\((?:0x|\{|\.\.\.|\)))'
    # times, sizes, and any other word with a digit in it
    - '\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b(?=,? +(?:\d|[A-Z][a-z]{2} ))'
    - '\d[\d.,]* ?(?:[KMGT]i?B|[kK]B|bytes?|ms|µs|seconds?|minutes?|hours?)\b|(?<![\w-])[\w-]*\d[\w-]*|\*\*\*'
  examples:
    - {line: '[Errno 28] No space left', keep: Errno 28}
    - {line: 'got 429 Too Many Requests', keep: 429}
    - {line: 'ORA-00942: table does not exist', keep: ORA-00942}
    - {line: 'hostname=build-box', keep: hostname=}
    - {line: 'failed for tenant acme', keep: 'for tenant '}
    - {line: "Cannot find module './jobs'", keep: "module './jobs'"}
    - 'GET https://api.example.net/v1'
    - 'db.internal refused'
    - 'at java.base/java.util.ArrayList.get(ArrayList.java:427)'
    - 'open /srv/app/data/x'
    - 'since Aug 4'
    - 'pod web-5d9f-abcde used 512 MiB'
