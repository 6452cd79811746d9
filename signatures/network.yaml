# Name resolution, proxies and TLS, as resolvers and the common HTTP and database clients word them.
- fact: name_not_resolved
  cause: network.dns
  weight: 90
  extract: host
  match:
    - '\b(?:name or service not known|failure in name resolution|name does not resolve|no address associated with hostname|nodename nor servname|no such host\b)'
    - '\b(?:enotfound|eai_(?:again|noname|fail)|gaierror|unknownhostexception|unresolvedaddressexception|nameresolutionerror|dns error|err_name_not_resolved|getaddrinfo.* failed)\b'
    - '\b(?:could ?n[o'']t|cannot|can''t|failed to|unable to) (?:resolve (?:host|address|server|name|dns|''?[\w-]+\.[a-z])|translate host name|lookup address)'
    - '\blookup \S+(?: on \S+)?: (?:read|write|dial|server misbehaving|i/o timeout|try again)'
    - 'exception: resource temporarily unavailable \((?P<host>[\w.-]+):\d+\)'
    - '\b(?:host not found|unknown (?:mysql )?(?:server )?host\b|host or domain name not found|produced zero addresses|dns (?:resolution|lookup) fail)'
  examples:
    - 'socket.gaierror: [Errno -2] Name or service not known'
    - {line: 'Error: getaddrinfo EAI_AGAIN nx.example.com', host: nx.example.com}
    - {line: 'curl: (6) Could not resolve host: nx.example.com', host: nx.example.com}
    - {line: 'dial tcp: lookup nx.example.com on 127.0.0.1:53: read udp 127.0.0.1:54071->127.0.0.1:53: read: connection refused', host: nx.example.com}
    - {line: 'System.Net.Http.HttpRequestException: Resource temporarily unavailable (llm.example.net:443)', host: llm.example.net}
    - {line: 'host not found in upstream "api.internal" in /etc/nginx/nginx.conf:22', host: api.internal}

- fact: proxy_failed
  cause: network.proxy
  weight: 94
  extract: [address, port]
  match:
    - '\bproxyconnect |proxy(?:connection)?error\b|\bproxy authentication required|\breturned error: 407'
    - '\b(?:(?:cannot|unable to|failed to|could not) (?:connect to|resolve|tunnel through) (?:the )?(?:upstream |parent |http )?proxy|(?:unsupported|unknown) (?:proxy scheme|scheme for proxy))'
    - '\b(?:tunnel(?:ing| connection)? failed|unsuccessful tunnel|err_(?:tunnel|proxy)_connection_failed|tunneling socket could not|when http tunneling|from proxy after connect|socks5? connect)'
    # Go gives a proxy's answer to CONNECT as the bare status text.
    - '\b(?:get|post|put|head|delete) "https://[^"]*": (?:forbidden|bad gateway|service unavailable|gateway timeout)\b'
  examples:
    - 'Post "https://llm.example.net/v1/chat/completions": Forbidden'
    - {line: 'proxyconnect tcp: dial tcp 127.0.0.1:3128: connect: connection refused', port: 3128}
    - 'curl: (5) Could not resolve proxy: nx.example.com'
    - 'RequestAbortedError [AbortError]: Proxy response (403) !== 200 when HTTP Tunneling'

- fact: certificate_expired
  cause: network.tls
  weight: 90
  extract: host
  match: '\b(?:certificate (?:has expired|expired|is not yet valid)|cert_has_expired|certificateexpiredexception)'
  says: ['The certificate of {host} has expired or is not yet valid', 'A certificate has expired or is not yet valid']
  advice:
    - "Check this machine's clock first: `date`."
    - ['See the dates: `openssl s_client -connect {host}:443 </dev/null | openssl x509 -noout -dates`.', 'Renew the certificate.']
  examples: ['x509: certificate has expired or is not yet valid: current time is after the end date']

- fact: certificate_rejected
  cause: network.tls
  weight: 88
  extract: host
  match:
    - '\b(?:certificate[ _]verif(?:y|ication)[ _]failed|failed to verify certificate|unable to verify the first certificate|ssl certificate problem|invalid peer certificate|x509: )'
    - '\b(?:self[- _]signed[ _]cert|unable to get local issuer|pkix path|unable to find valid certification path|certificate of \S+ is not trusted|remote certificate is invalid)'
    - '\b(?:err_tls_cert_altname|err_cert_|no alternative certificate subject name|no subject alternative (?:dns )?name|hostname mismatch)'
  says: ['The certificate of {host} is not trusted, or is for another name', 'A certificate is not trusted, or is for another name']
  examples:
    - 'httpx.ConnectError: [SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: self-signed certificate (_ssl.c:1006)'
    - "curl: (60) SSL: no alternative certificate subject name matches target host name 'api.example.com'"

- fact: handshake_failed
  cause: network.tls
  weight: 82
  extract: host
  match:
    - '\b(?:wrong[ _]version[ _]number|http response to https client|unrecognized ssl message|does not look like a tls handshake|no shared cipher|sslhandshakeexception|server does not support ssl|(?:ssl|tls)(?: connection)? (?:is )?required)'
    - '\b(?:received fatal alert|remote error: tls:|(?:ssl|tls)v[\d.]+ alert|(?:ssl|tls) handshake fail|unable to establish ssl connection)'
  says: ['The TLS handshake with {host} fails', 'A TLS handshake fails']
  examples:
    - 'curl: (35) OpenSSL/3.0.19: error:0A00010B:SSL routines::wrong version number'
    - 'javax.net.ssl.SSLHandshakeException: Received fatal alert: handshake_failure'

- fact: own_certificate_unusable
  cause: network.tls
  weight: 80
  extract: path
  match:
    - '\b(?:key values mismatch|private key does not match|no start line|failed to find any pem data|error setting certificate file|ee key too small)'
  says: ['Its own certificate or key {path} is unusable', 'Its own certificate or key is unusable']
  advice: 'Check that certificate and key belong together: `openssl x509 -noout -pubkey -in CERT` and `openssl pkey -pubout -in KEY` must print the same.'
  examples: ['SSL_CTX_use_PrivateKey("/srv/app/tls/site.key") failed (SSL: error:05800074:x509 certificate routines::key values mismatch)']
