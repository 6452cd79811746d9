# The errno texts of glibc's translations, and of Winsock's in German and Chinese. Each text is its own example.
- fact: no_space
  cause: host.disk_full
  weight: 93
  extract: path
  match: &no_space
    - 'Auf dem Gerät ist kein Speicherplatz mehr verfügbar'
    - 'Aucun espace disponible sur le périphérique'
    - 'No queda espacio en el dispositivo'
    - 'Spazio esaurito sul device'
    - 'Não há espaço disponível no dispositivo'
    - 'На устройстве не осталось свободного места'
    - 'Brak miejsca na urządzeniu'
    - 'Geen ruimte meer over op apparaat'
    - '设备上没有空间'
    - 'デバイスに空き領域がありません'
    - '장치에 남은 공간이 없음'
    - 'Débordement du quota d''espace disque'
    - 'Se ha excedido la cuota de disco'
    - 'Quota disco superata'
    - 'Cota da disco excedida'
    - 'Превышена дисковая квота'
    - 'Przekroczony limit dyskowy'
    - 'Schijfquotum is overschreden'
    - '超出磁盘限额'
    - 'ディスク使用量制限を超過しました'
    - '디스크 할당량이 초과됨'
  examples: *no_space

- fact: too_many_files
  cause: host.limit
  weight: 92
  match: &too_many_files
    - 'Zu viele offene Dateien'
    - 'Trop de fichiers ouverts'
    - 'Demasiados ficheros abiertos'
    - 'Troppi file aperti'
    - 'Muitos arquivos abertos'
    - 'Слишком много открытых файлов'
    - 'Za dużo otwartych plików'
    - 'Te veel open bestanden'
    - '打开的文件过多'
    - 'ファイルを開きすぎです'
    - '열린 파일이 너무 많음'
  examples: *too_many_files

- fact: no_memory
  cause: process.oom
  weight: 88
  match: &no_memory
    - 'Nicht genügend Hauptspeicher verfügbar'
    - 'Ne peut allouer de la mémoire'
    - 'No se pudo asignar memoria'
    - 'Impossibile allocare memoria'
    - 'Não foi possível alocar memória'
    - 'Невозможно выделить память'
    - 'Nie można przydzielić pamięci'
    - 'Onvoldoende geheugen beschikbaar'
    - '无法分配内存'
    - 'メモリを確保できません'
    - '메모리를 할당할 수 없습니다'
  examples: *no_memory

- fact: access_denied
  cause: host.permission
  weight: 86
  extract: path
  match: &access_denied
    - 'Keine Berechtigung'
    - 'Permission non accordée'
    - 'Permiso denegado'
    - 'Permesso negato'
    - 'Permissão negada'
    - 'Отказано в доступе'
    - 'Brak dostępu'
    - 'Toegang geweigerd'
    - '权限不够'
    - '許可がありません'
    - '허가 거부'
    - 'Das Dateisystem ist nur lesbar'
    - 'Système de fichiers accessible en lecture seulement'
    - 'Sistema de ficheros de sólo lectura'
    - 'File system in sola lettura'
    - 'Sistema de arquivos somente para leitura'
    - 'Файловая система доступна только для чтения'
    - 'System plików wyłącznie do odczytu'
    - 'Bestandssysteem is alleen-lezen'
    - '只读文件系统'
    - '読み込み専用ファイルシステムです'
    - '읽기전용 파일 시스템'
  examples: *access_denied

- fact: bind_failed
  cause: host.port_in_use
  weight: 93
  extract: [port, address]
  match: &bind_failed
    - 'Die Adresse wird bereits verwendet'
    - 'Adresse déjà utilisée'
    - 'La dirección ya se está usando'
    - 'Indirizzo già in uso'
    - 'Endereço já em uso'
    - 'Адрес уже используется'
    - 'Adres jest już w użyciu'
    - 'Adres is al in gebruik'
    - '地址已在使用'
    - 'アドレスは既に使用中です'
    - '주소가 이미 사용 중입니다'
    - '通常每个套接字地址'
    - 'Normalerweise darf jede Socketadresse'
  examples: *bind_failed

- fact: connect_failed
  cause: upstream.down
  weight: 84
  extract: [host, address, port]
  match: &connect_failed
    - 'Verbindungsaufbau abgelehnt'
    - 'Connexion refusée'
    - 'Conexión rehusada'
    - 'Connessione rifiutata'
    - 'Conexão recusada'
    - 'В соединении отказано'
    - 'Połączenie odrzucone'
    - 'Verbinding is geweigerd'
    - '拒绝连接'
    - '接続を拒否されました'
    - '연결이 거부됨'
  examples: *connect_failed

- fact: unreachable
  cause: network.unreachable
  weight: 89
  extract: [host, address, port]
  match: &unreachable
    - 'Keine Route zum Zielrechner'
    - 'Aucun chemin d''accès pour atteindre l''hôte cible'
    - 'No existe ninguna ruta hasta el `host'''
    - 'Nessun instradamento per l''host'
    - 'Não há rota para o host'
    - 'Нет маршрута до узла'
    - 'Brak trasy do hosta'
    - 'Geen route naar host'
    - '没有到主机的路由'
    - 'ホストへの経路がありません'
    - '호스트로 갈 루트가 없음'
    - 'Das Netzwerk ist nicht erreichbar'
    - 'Le réseau n''est pas accessible'
    - 'La red es inaccesible'
    - 'La rete non è raggiungibile'
    - 'A rede está fora de alcance'
    - 'Сеть недоступна'
    - 'Sieć jest niedostępna'
    - 'Netwerk is onbereikbaar'
    - '网络不可达'
    - 'ネットワークに届きません'
    - '네트워크가 접근 불가능합니다'
  examples: *unreachable

- fact: name_not_resolved
  cause: network.dns
  weight: 89
  extract: host
  match: &name_not_resolved
    - 'Der Name oder der Dienst ist nicht bekannt'
    - 'Nom ou service inconnu'
    - 'Nombre o servicio desconocido'
    - 'Nome o servizio sconosciuto'
    - 'Nome ou serviço desconhecido'
    - 'Неизвестное имя или служба'
    - 'Ta nazwa lub usługa jest nieznana'
    - 'Naam of dienst is niet bekend'
    - '未知的名称或服务'
    - '名前またはサービスが不明です'
    - '이름 혹은 서비스를 알 수 없습니다'
    - 'Temporärer Fehler bei der Namensauflösung'
    - 'Échec temporaire dans la résolution du nom'
    - 'Fallo temporal en la resolución del nombre'
    - 'Errore temporaneo nella risoluzione del nome'
    - 'Falha temporário na resolução de nome'
    - 'Временный сбой в разрешении имен'
    - 'Odwzorowanie nazwy jest chwilowo niemożliwe'
    - 'Tijdelijk probleem in naamsherleiding'
    - '域名解析暂时失败'
    - '名前解決に一時的に失敗しました'
    - 'name resolution에서 일시적인 실패'
  examples: *name_not_resolved
