# A service's own data: damaged, of another version, locked, or with the wrong owner.
- fact: store_damaged
  cause: data.corrupt
  weight: 89
  extract: path
  match:
    - '\b(?:database disk image is malformed|malformed database schema|file is not a database|marked as crashed|mdb_(?:corrupted|invalid)|failed to get all reachable pages)'
    - '\b(?:checksum (?:mismatch|failed|error)|(?:invalid|bad|wrong) (?:magic|checksum|page header)|crc\w* (?:mismatch|error|check failed)|footer mismatch|corruption: |current file does not end|corruptindexexception)'
  examples:
    - 'sqlite3.DatabaseError: file is not a database'
    - 'opening storage failed: /srv/app/data/tsdb/chunks_head/000001: invalid magic number f5b16522'

- fact: damage_reported
  cause: data.corrupt
  weight: 78
  extract: path
  match:
    - '\b(?:corrupt(?:ed|ion)?|damaged)\b'
    - '\b(?:unexpected (?:eof|end of file) (?:while )?reading|unrecogni[sz]ed file format|invalid database|unpicklingerror|marshal data too short|file (?:is )?truncated)|/[\w./-]+: unexpected eof'
  exclude: 'double free|malloc|corrupted (?:size|double)|\bpossibl[ey]\b|\bmay\b|\bmight\b|://'
  examples:
    - 'The database at /srv/app/home-assistant_v2.db is corrupt or malformed'
    - 'restore /srv/app/data/sessions.gob: unexpected EOF'

- fact: store_version
  cause: data.corrupt
  weight: 88
  extract: path
  match:
    - '\b(?:(?:database|data) (?:files|directory)\b.* (?:incompatible|not compatible)|can''t handle \w+ format version|format version is not supported|mdb_version_mismatch)'
    - '\b(?:(?:unsupported|incompatible|unknown) (?:database|data|db|storage|redo log|footer|schema)(?: file)? (?:version|format)|has unsupported version|cannot downgrade|than the supported format|downgrad\w+ is not supported|is for a newer|created (?:by|with) (?:a )?newer)'
  says: 'Its data was written by another version'
  advice:
    - 'Start the version that wrote the data, and follow its upgrade path. Back the data up first.'
  examples:
    - 'FATAL:  database files are incompatible with server'
    - 'cannot downgrade a node from version [9.5.6] to version [9.4.9]'

- fact: lock_held
  cause: host.lock_held
  weight: 89
  extract: path
  match:
    - '\b(?:database is locked|lock file \S+ already exists|lock held by|already held by process|lock hold by|may be already in use|pid file found|response from boltdb open)'
    - '\b(?:cannot|can''t|could ?n[o'']t|failed to|unable to) (?:(?:acquire|obtain|get|set|take) (?:\w+ ){0,2}locks?\b|lock\b)'
    - '\b(?:already running|another (?:\w+ ){0,2}(?:instance|process|daemon|server)\b.* (?:running|using))|\block\b.*(?:resource temporarily unavailable|\beagain\b)'
  exclude: 'permission denied|read-only file|no space left|lock memory|running on port|no such file|\bmake sure\b'
  examples:
    - 'sqlite3.OperationalError: database is locked'
    - "Can't lock aria control file '/srv/app/aria_log_control' for exclusive use, error: 11."
    - 'opening storage failed: lock DB directory: resource temporarily unavailable'

- fact: wrong_mode
  cause: host.permission
  weight: 85
  extract: path
  match:
    - '\b(?:(?:invalid|bad|wrong|insecure|incorrect) (?:permissions|ownership|owner)|are too open|accessible by owner only|readable by other people|to be run as root)'
    - '\b(?:must be writ(?:e)?able|not (?:writ(?:e)?able|readable)|attempt to write a readonly database|unable to write to the backend)'
  exclude: 'maybe these locations'
  examples:
    - "Permissions 0644 for '/srv/app/keys/host' are too open."
    - "InnoDB: The data file './ibdata1' must be writable"

- fact: store_full
  cause: host.disk_full
  weight: 88
  match: '\b(?:mdb_map_full|minimum free drive threshold|flood[ -]stage (?:disk )?watermark|database space exceeded)'
  says: 'Its store has reached its size or free-space limit'
  examples: ['Storage backend has reached its minimum free drive threshold.']
