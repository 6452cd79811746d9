# Searched near the start of a line; the leftmost match wins, and case matters.
# Groups: year month day hour minute second fraction half zone, or epoch. `unordered` marks a date whose day and month
# may be swapped. A time without a zone is read in this machine's.
- timestamp: year-first
  match: '(?P<year>[12]\d{3})[-/.](?P<month>\d\d|[A-Z][a-z]{2})[-/.](?P<day>\d\d)(?:T| +|_|-|, )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?(?: ?(?P<zone>Z\b|[+-]\d\d(?::?\d\d)?\b|UTC\b|GMT\b))?'
  examples:
    - {line: '2026-08-04T13:18:50.5Z up', seconds: 1785849530.5}
    - {line: '[2026-08-04 15:18:50 +0200] up', seconds: 1785849530}
    - {line: '2026/08/04  9:18:50 up', local: '2026-08-04T09:18:50'}

- timestamp: day-and-month-name
  match: '(?:[A-Z][a-z]{2},? )?(?P<day>\d\d?)[-/ ](?P<month>[A-Z][a-z]{2})[-/ ](?P<year>\d{4})[: ](?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?:\.(?P<fraction>\d+))?(?: (?P<zone>[+-]\d{4}|UTC|GMT))?'
  examples:
    - {line: '127.0.0.1 - - [04/Aug/2026:13:18:50 +0000] "GET /"', seconds: 1785849530}
    - {line: '21:M 04 Aug 2026 13:18:50.454 * Ready', local: '2026-08-04T13:18:50'}

- timestamp: month-name-and-day
  match:
    - '(?:[A-Z][a-z]{2} )?(?P<month>[A-Z][a-z]{2}) (?P<day>\d\d?), (?P<year>\d{4}) (?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d)(?:\.(?P<fraction>\d+))?(?: (?P<half>[AP]M))?'
    - '(?:[A-Z][a-z]{2} )?(?:(?P<month>\d\d?)[月월]|(?P<month>[A-Za-zäéûа-я]{3,5})\.?) +(?P<day>\d\d?) (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?:\.(?P<fraction>\d+))?(?: (?P<year>20\d\d)\b)?'
  examples:
    - {line: 'Aug 04, 2026 1:18:50 PM Main main', local: '2026-08-04T13:18:50'}
    - {line: '[Tue Aug  4 13:18:50.123 2026] [core:error]', local: '2026-08-04T13:18:50'}
    - {line: '8月 28 13:27:32', month: 8}
    - {line: 'Okt 28 13:27:32', month: Okt}

- timestamp: year-last
  match:
    - '(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d{4}),? (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)'
    - '(?P<month>\d\d?)(?P<unordered>[/-])(?P<day>\d\d?)[/-](?P<year>\d{4}),? (?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d)(?: (?P<half>[AP]M))?'
  examples:
    - {line: '04.08.2026 13:18:50 up', local: '2026-08-04T13:18:50'}
    - {line: '[13/03/2021, 19:03:12] up', local: '2021-03-13T19:03:12'}

- timestamp: compact
  match:
    - '(?<=^[IWEF])(?P<month>\d\d)(?P<day>\d\d) (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)\.(?P<fraction>\d+)'
    - '^(?P<year>\d\d)(?P<month>\d\d)(?P<day>\d\d) +(?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d)'
    - '(?P<year>20\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)[:T](?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)(?:\.(?P<fraction>\d+))?'
  examples:
    - {line: '   293:20260804:131850.873 up', local: '2026-08-04T13:18:50'}
    - {line: 'E0804 13:18:50.123456    17 main.go:3] boom', month: '08'}
    - {line: '260804 13:18:50 [ERROR] boom', local: '2026-08-04T13:18:50'}

- timestamp: epoch
  match: '(?<=^\[?)(?P<epoch>[12]\d{9}(?:\d{3}){0,3})(?:\.(?P<fraction>\d+))?\b'
  examples:
    - {line: '1785849530: up', seconds: 1785849530}
    - {line: '[1785849530500 INFO] up', seconds: 1785849530.5}

- timestamp: time-of-day
  match: '(?<=^\[?)\d\d:\d\d:\d\d(?:[.,]\d+)?'
  examples: ['[09:56:23] [INF] up']

- months: common
  names:
    - [jan, janv, ene, gen, янв]
    - [feb, févr, fev, фев]
    - [mar, mär, märz, mrz, mars, mrt, мар]
    - [apr, avril, abr, апр]
    - [may, mai, mag, mei, мая, май]
    - [jun, juin, giu, juni, июн]
    - [jul, juil, lug, juli, июл]
    - [aug, août, ago, авг]
    - [sep, sept, set, сен]
    - [oct, okt, ott, out, окт]
    - [nov, ноя]
    - [dec, dez, déc, dic, дек]
