import random
import string

import pytest
from support import SOURCE, config_db, run, write

from diag.masking import Masker

FORMS = [
    "Authorization: Bearer {}",
    "postgres://app:{}@db:5432/shop",
    "redis://:{}@cache/0",
    "https://api.example.net/v1?api_key={}&x=1",
    '{{"password": "{}"}}',
    '{{\\"client_secret\\":\\"{}\\"}}',
    "DB_PASSWORD={}",
    "x-api-key: {}",
    "--token {}",
    "sk-ant-{}",
    "Pwd={};Server=db",
]


def test_secret_never_survives_wherever_the_cut_falls(knowledge):
    rng, mask = random.Random(4), Masker(knowledge)
    for _ in range(500):
        secret = "7" + "".join(rng.choices(string.ascii_letters + string.digits, k=rng.randrange(11, 60)))
        line = f"{'word ' * rng.randrange(80)}{rng.choice(FORMS).format(secret)} refused {'word ' * rng.randrange(40)}"
        shown = mask.excerpt(line, "refused")
        assert "refused" in shown and secret[:6] not in shown and secret[-6:] not in shown, line


@pytest.mark.parametrize(
    "text", ["max_tokens=4096", "password authentication failed", "task-scheduler-1234 ran", "http://h:80/a"]
)
def test_ordinary_text_is_left(text, knowledge):
    assert Masker(knowledge)(text) == text


@pytest.mark.parametrize("as_json", [[], ["--json"]])
def test_no_command_prints_a_planted_secret(as_json, tmp_path):
    log = (
        "ERROR connect postgres://app:PLANTED1@db:5432 with planted-key-0123456789 and PLANTED-new-3: connection refused\n"
        'FATAL 401 Unauthorized for https://u:44556@api.example.net/?token=PLANTED4 {"Authorization": "Bearer PLANTED5x"}\n'
    )
    write(tmp_path, {"a.log": log, "old/a.env": "API_TOKEN=PLANTED-old-2", "new/a.env": "API_TOKEN=PLANTED-new-3"})
    write(tmp_path, {"old/a.json": "{}", "new/a.json": '{"db": {"password": "PLANTED6", "url": "x://u:PLANTED7@h"},'})
    write(
        tmp_path,
        {"old/k.pem": "PLANTED8", "new/k.pem": "PLANTED9", "old/r.conf": "", "new/r.conf": "requirepass PLANTED0"},
    )
    config_db(tmp_path / "config.db", SOURCE | {"core.llm.sources.main.base_url": "ftp://u:PLANTED@h"})
    write(tmp_path, {"b.log": log.replace("planted-key-0123456789 and PLANTED-new-3", "it")})
    evidence = ["a.log", "--exit-code", 1, "--baseline", "old", "--current", "new", "--db", "config.db"]
    for command in (
        ["loc", *evidence],
        ["explain", *evidence],
        ["explain", *evidence, "--why-not", "upstream.down"],
        ["triage", "--exit-code", 1, "--reason", "out of memory, password=PLANTED"],
        ["log-scan", "b.log"],
        ["delta", "old", "new"],
        ["db", "config.db"],
    ):
        done = run(*command, *as_json, cwd=tmp_path)
        assert done.returncode == 0 and done.stdout
        assert "planted" not in (done.stdout + done.stderr).lower() and "44556" not in done.stdout, command


@pytest.mark.parametrize(
    ("line", "masked"),
    [
        ("curl --user=admin:s3cret -uadmin:s3cret h", "curl --user=admin:*** -uadmin:*** h"),
        ("curl -u 'admin:two words' h", "curl -u 'admin:***' h"),
        ("dump -u admin:SECRET -pSECRET", "dump -u admin:*** -p***"),
        ("mysqldump --token abc -p'two words' shop", "mysqldump --token *** -p*** shop"),
        ("docker login -u bob -p secret hub", "docker login -u bob -p *** hub"),
    ],
)
def test_passwords_on_command_lines(line, masked, knowledge):
    assert Masker(knowledge)(line) == masked
