# A network setting is to blame only where its change bears on the failure.
- rule: connection-trouble
  when:
    fault: {fact: fault, name: [connect_failed, connect_timed_out, cannot_connect, unreachable, no_answer, connection_dropped,
                                certificate_rejected, handshake_failed, llm_probe_failed, dependency_unavailable, tls_trouble]}
  then: {fact: outage, like: fault}

# --- hosts

- rule: hosts-entry-for-the-failing-name
  when:
    edit: {fact: hosts_entry_changed}
    outage: {fact: outage, text: {mentions: $edit.host}}
  unless: {fact: outage, record: $outage.record, address: {differs: $edit.address}}
  then: {fact: misrouted, like: outage, path: $edit.path, host: $edit.host, address: $edit.address}

- rule: hosts-entry-for-the-failing-address
  when:
    edit: {fact: hosts_entry_changed, address: {not: [127.0.0.1, '::1', 0.0.0.0]}}
    outage: {fact: outage, address: $edit.address, host: {present: false}}
  then: {fact: misrouted, like: outage, path: $edit.path, host: $edit.host}

- rule: changed-host-is-in-the-config
  when:
    edit: {fact: hosts_entry_changed, used: true, host: {not: localhost}}
  then: {fact: used_host_changed, like: edit}

- rule: changed-host-is-in-the-log
  when:
    edit: {fact: hosts_entry_changed, host: {matches: '\.'}}
    log: {fact: log, text: {mentions: $edit.host}}
  then: {fact: used_host_changed, like: edit}

- rule: hosts-entry-for-a-name-in-use
  when:
    edit: {fact: used_host_changed, address: {present: true}}
    outage: {fact: outage}
  unless:
    - {fact: outage, address: {differs: $edit.address}}
    - {fact: outage, host: {differs: $edit.host}}
  then: {fact: misrouted, like: outage, path: $edit.path, host: $edit.host, address: $edit.address}

- rule: hosts-edit-misroutes
  when:
    outage: {fact: misrouted, address: {present: true}}
  then:
    cause: network.hosts
    confidence: $outage.weight
    bonus: 12
    target: $outage.path
    explains: outage
    because: '{path} sends {host} to {address}, which does not answer as it should'

- rule: hosts-entry-removed
  when:
    edit: {fact: hosts_entry_changed, new: {present: false}}
    lookup: {fact: fault, cause: network.dns, text: {mentions: $edit.host}}
  then:
    cause: network.hosts
    confidence: $lookup.weight
    bonus: 6
    target: $edit.path
    explains: lookup
    because: '{edit.host} was removed from {edit.path}, and no name server knows it'
  examples:
    - {log: 'curl: (6) Could not resolve host: db.lan', exit_code: 6, cause: network.hosts,
       baseline: {etc/hosts: 10.0.0.5 db.lan}, current: {etc/hosts: ''}}

# --- resolver

- rule: name-server-changed
  when:
    edit: {fact: nameserver_changed, old: {present: true}}
  then: {fact: resolver_broken, like: edit}

- rule: resolver-file-gone-or-relinked
  when:
    edit: {fact: file_changed, format: resolver, change: [deleted, link, mode]}
  then: {fact: resolver_broken, like: edit}
  examples: [{log: 'curl: (6) Could not resolve host: a.example', exit_code: 6, branch: restore_network,
              baseline: {etc/resolv.conf: ''}, current: {}}]

- rule: new-name-server-is-asked
  when:
    edit: {fact: nameserver_changed, old: {present: false}}
    lookup: {fact: fault, cause: network.dns}
  unless: {fact: fault, record: $lookup.record, text: {matches: ' on [\d.]+:53'}, address: {differs: $edit.new}}
  then: {fact: resolver_broken, like: edit}
  examples: [{log: 'lookup a.example on 10.0.0.9:53: no such host', exit_code: 1, branch: restore_network,
              baseline: {etc/resolv.conf: nameserver 10.0.0.1}, current: {etc/resolv.conf: "nameserver 10.0.0.9\nnameserver 10.0.0.1"}}]

- rule: search-domain-changed-for-a-short-name
  when:
    edit: {fact: resolver_option_changed, key: [search, domain], old: {present: true}}
    lookup: {fact: fault, cause: network.dns, host: {matches: '^[^.]+$'}}
  then: {fact: resolver_broken, like: edit}
  examples: [{log: 'lookup db on 10.0.0.1:53: no such host', exit_code: 1, branch: restore_network,
              baseline: {etc/resolv.conf: search lan}, current: {etc/resolv.conf: search corp}}]

- rule: name-services-changed
  when:
    edit: {fact: resolver_option_changed, format: name-services}
  then: {fact: resolver_broken, like: edit}
  examples: [{log: 'curl: (6) Could not resolve host: a.example', exit_code: 6, branch: restore_network,
              baseline: {etc/nsswitch.conf: 'hosts: files dns'}, current: {etc/nsswitch.conf: 'hosts: files'}}]

- rule: resolver-edit-breaks-lookups
  when:
    lookup: {fact: [fault, guess], cause: network.dns}
    edit: {fact: resolver_broken}
  then:
    cause: network.dns
    confidence: $lookup.weight
    bonus: 7
    target: $edit.path
    because: ['{lookup.host} no longer resolves since {edit.path} changed', 'Names no longer resolve since {edit.path} changed']

- rule: resolver-is-not-to-blame
  when:
    lookup: {fact: fault, cause: network.dns}
    known: {fact: [file_unchanged, file_changed], format: resolver}
  unless: {fact: resolver_broken}
  then:
    cause: network.dns
    branch: wait_upstream
    confidence: $lookup.weight
    bonus: 2
    because: ['{lookup.host} does not resolve, though the name servers are unchanged', 'Names do not resolve, though the name servers are unchanged']

# --- proxy

- rule: proxy-edit-and-proxy-error
  when:
    fault: {fact: fault, cause: network.proxy}
    edit: {fact: [proxy_changed, proxy_bypass_changed]}
  then:
    cause: network.proxy
    confidence: $fault.weight
    bonus: 4
    target: $edit.path
    because: ['{edit.key} is now {edit.new}, and the proxy fails', '{edit.key} changed, and the proxy fails']

- rule: proxy-error-at-a-new-address
  when:
    fault: {fact: fault, cause: network.proxy}
    outage: {fact: [fault, outage], port: {present: true}}
    edit: {fact: value_introduced, type: number, token: $outage.port, format: {not: bystander}}
  unless: {fact: proxy_changed}
  then: {cause: network.proxy, confidence: $fault.weight, bonus: 4, target: $edit.path, explains: outage}

- rule: failing-address-is-the-new-proxy
  when:
    edit: {fact: proxy_changed, new: {present: true}}
    outage: {fact: outage, port: $edit.port}
  then: {fact: proxy_unusable, like: outage, path: $edit.path, key: $edit.key, new: $edit.new}

- rule: failing-name-is-the-new-proxy
  when:
    edit: {fact: proxy_changed}
    lookup: {fact: fault, cause: network.dns, host: $edit.host}
  then: {fact: proxy_unusable, like: lookup, path: $edit.path, key: $edit.key, new: $edit.new}
  examples: [{log: 'Error: getaddrinfo ENOTFOUND proxy.lan', exit_code: 1, cause: network.proxy,
              baseline: {etc/environment: ''}, current: {etc/environment: 'HTTPS_PROXY=http://proxy.lan:3128'}}]

- rule: anonymous-refusal-behind-a-new-proxy
  when:
    edit: {fact: proxy_changed, new: {present: true}}
    outage: {fact: outage, name: [connect_failed, cannot_connect]}
  unless: {fact: outage, port: {present: true}}
  then: {fact: proxy_unusable, like: outage, path: $edit.path, key: $edit.key, new: $edit.new}
  examples: [{log: 'httpx.ConnectError: [Errno 111] Connection refused', exit_code: 1, cause: network.proxy,
              baseline: {etc/environment: ''}, current: {etc/environment: 'HTTPS_PROXY=http://127.0.0.1:3128'}}]

- rule: refusal-page-behind-a-new-proxy
  when:
    edit: {fact: proxy_changed, new: {present: true}}
    answer: {fact: fault, status: [403, 502, 503], name: [credentials_rejected, server_error]}
  unless: {fact: fault, name: [api_key_rejected, provider_overloaded]}
  then: {fact: proxy_unusable, like: answer, weight: 74, path: $edit.path, key: $edit.key, new: $edit.new}

- rule: new-proxy-does-not-answer
  when:
    outage: {fact: proxy_unusable}
  then:
    cause: network.proxy
    confidence: $outage.weight
    bonus: 12
    target: $outage.path
    explains: outage
    because: '{key} is now {new}, and requests through it fail'

- rule: needed-proxy-was-removed
  when:
    edit: {fact: proxy_changed, new: {present: false}}
    outage: {fact: outage, name: [connect_timed_out, unreachable]}
  then:
    cause: network.proxy
    confidence: $outage.weight
    bonus: -10
    target: $edit.path
    explains: outage
    because: '{edit.key} was removed, and there is no direct way out'
  examples: [{log: 'dial tcp 203.0.113.9:443: connect: network is unreachable', exit_code: 1, cause: network.proxy,
              baseline: {etc/environment: 'HTTPS_PROXY=http://10.0.0.1:3128'}, current: {etc/environment: ''}}]
