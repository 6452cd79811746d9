# Messages that are one program's own. What it shares with its OS or runtime is in the other files.
- fact: started
  role: started
  match: '\busing provided configuration|\btraefik version \d|#\d+: nginx/\d'
  examples:
    - '{"level":"info","msg":"using provided configuration","config_file":"/srv/app/Caddyfile"}'

- fact: database_will_not_recover
  cause: data.corrupt
  weight: 88
  match:
    - '\b(?:could not locate a valid checkpoint record|upgrade after a crash is not supported|missing file_checkpoint|has the wrong space id|short read or oom loading db)'
    - '\b(?:inconsistentclusteridexception|suspiciously many .* broken parts|value log truncate required|refusing to rejoin cluster|error decoding storage|nextcloud because upgrading from)'
  examples:
    - 'PANIC:  could not locate a valid checkpoint record'
    - "kafka.common.InconsistentClusterIdException: The Cluster ID AAAA doesn't match stored clusterId"

- fact: buffer_pool_too_large
  cause: process.oom
  weight: 86
  match: '\bcannot map innodb_buffer_pool'
  says: 'The InnoDB buffer pool is larger than the memory that it may use'
  examples: ['[ERROR] InnoDB: Cannot map innodb_buffer_pool_size_max=4096m']

- fact: setting_conflicts
  cause: config.invalid
  weight: 88
  match:
    - '\b(?:inconsistent(?:broker|node)idexception|failed to provision |provisioning error|key material not provided|hostname is not configured|multiple private ipv4 addresses)'
    - '\b(?:running with swap on is not supported|unable to configure the docker daemon|no local interface found|credentials inherited from the shell environment)'
  examples:
    - "kafka.common.InconsistentNodeIdException: Configured node.id `1001` doesn't match stored node.id"
    - 'failed to run Kubelet: running with swap on is not supported, please disable swap!'

- fact: device_missing
  cause: host.missing_dependency
  weight: 82
  match: '\bcannot open tun/tap dev'
  says: 'The TUN device is not available'
  advice: 'Load it with `modprobe tun`; a container also needs /dev/net/tun and NET_ADMIN.'
  examples: ['ERROR: Cannot open TUN/TAP dev /dev/net/tun']
