# Lines that look like a failure and are none of this service's: its clients' mistakes, and advice printed at every start.
- fact: client_fault
  role: noise
  match:
    - '\bopen\(\) "[^"]*" failed \(2: '
    - '\[\d+(?:-1)?\] (?:\S+@\S+ )?FATAL: +(?:password authentication failed|terminating connection|no pg_hba|database "|role ")'
    - '^FATAL: +terminating connection due to administrator|^(?:invalid user \S*|failed password for (?:invalid user )?\S*) from \S+ port \d'
    - '\[Warning\] (?:Access denied for user|Aborted connection)'
    - '\bTLS handshake error from |\bwhile SSL handshaking, client|\bSSL handshake failure$|\[preauth\]|kex_exchange_identification|banner exchange: '
    - '\b(?:client (?:\S+ )?(?:prematurely )?(?:closed|disconnected|denied|timed out|sent invalid)|socket error on client|could not (?:receive data from|send data to) client)'
  examples:
    - '[error] 38#38: *7 open() "/srv/app/www/favicon.ico" failed (2: No such file or directory)'
    - '[48] app@postgres FATAL:  password authentication failed for user "app"'
    - 'UTC [55] FATAL:  terminating connection due to administrator command'
    - 'Sep  1 10:00:01 box sshd[100]: Invalid user admin from 192.0.2.7 port 51334'
    - "[Warning] Access denied for user 'app'@'localhost' (using password: YES)"
    - 'http: TLS handshake error from 192.0.2.7:51334: EOF'
    - 'Client sensor-hall disconnected due to protocol error.'

- fact: start_up_advice
  role: noise
  match:
    - '\b(?:memory overcommit must be enabled|could not increase number of max_open_files|transparent huge pages|^mbind: |supervisor is running as root|without any http authentication)'
    - '\b(?:DeprecationWarning|FutureWarning|ExperimentalWarning|could not reliably determine the server)'
  examples:
    - '# WARNING Memory overcommit must be enabled! Without it, a background save may fail under low memory condition.'
    - '(node:17) ExperimentalWarning: The Fetch API is an experimental feature.'
