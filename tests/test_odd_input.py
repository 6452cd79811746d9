"""Files as people type and paste them, and what fuzz.py has found."""

import json
import time

import pytest
from support import write

import diag
from diag.durations import seconds_in
from diag.guard.narrowing import narrowed
from diag.logs.lines import LineParser
from diag.probes.settings import Unparsable, format_of, read_settings
from diag.profile import read_profile

SLIPS = [
    ("```yaml\nservice: shop\n```\n", "1: a Markdown fence"),
    ("service: shop\nllm:\n\tmodel: m\n", "3: a tab in the indentation"),
    ("service:\xa0shop\nuser: shop\n", "1: a no-break space"),
    ("service: shop\nuser:\xa0shop\n\n# why\nunit: a\n", "2: a no-break space"),
    ("llm:\n\xa0\xa0model: m\n", "2: a no-break space"),
    ("hook_command: mail\xa0root\n", "1: 'hook_command' has a no-break space"),
    ("hook_command: “mail root”\n", "1: 'hook_command' is in curly quotes"),
    ("watch:\n  - /etc/shop\n  -\n", "3: 'watch' has no value"),
    ("service: shop\nuser: josé\n".encode("cp1252"), "2: not valid YAML: .*save it as plain UTF-8"),
]


@pytest.mark.parametrize(("text", "says"), SLIPS)
def test_slip_in_a_profile_is_named(text, says, tmp_path):
    with pytest.raises(diag.KnowledgeError, match=f"guard.yaml:{says}"):
        read_profile(str(write(tmp_path, {"guard.yaml": text}) / "guard.yaml"))


@pytest.mark.parametrize("nothing", ["", "# /etc/shop", "~", "null"])
def test_profile_key_without_a_value_is_left_out(nothing, tmp_path):
    text = "".join(f"{key}: {nothing}\n" for key in ("watch", "logs", "health_command", "max_restarts", "llm"))
    write(tmp_path, {"guard.yaml": f"{text}db: ''\nrules: ['']\nuser: 'null'\n"})
    assert read_profile(str(tmp_path / "guard.yaml")) == {"rules": [], "user": "null"}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("- fact: f\n  match: ‘boom’\n", "2: 'match' is in curly quotes"),
        ("- fact: f\n  match: boom\n  says: #1 failed\n", "3: 'says' has no value"),
        (
            "- rule: r\n  when:\n    a:\n      fact: bind_failed\n      port:\n  then: {cause: none}\n",
            "5: 'port' has no value",
        ),
    ],
)
def test_slip_in_a_rule_file_is_named(text, says, tmp_path):
    with pytest.raises(diag.KnowledgeError, match=f"own.yaml:{says}"):
        diag.load_knowledge(write(tmp_path, {"own.yaml": text}))


def test_folder_of_exports_as_other_systems_leave_it(tmp_path):
    export = "format: 1\ncases:\n- cause: own.a\n  fix: Empty the tray.\n  lines: [tray 7 jammed]\n  frames:\n"
    with diag.KnowledgeBase() as base:
        assert base.import_cases(write(tmp_path, {"WEB.YAML": export, "._WEB.yaml": b"\0\5\26\7"}))["added"] == 1
        with pytest.raises(diag.InputError, match=r"db\.yaml: empty"):
            base.import_cases(write(tmp_path, {"db.yaml": ""}))


@pytest.mark.parametrize("path", ["/srv/café/x", "/srv/cafe\u0301/x", "/srv/данные/x", "/srv/数据/x"])
def test_path_in_any_script_is_whole(path, locate):
    assert locate(f"PermissionError: [Errno 13] Permission denied: '{path}'\n", exit_code=1).summary.endswith(path)


CUT_EMOJI = r'{"level":"fatal","msg":"out of memory at \ud83d"}'


@pytest.mark.parametrize(
    "line", [CUT_EMOJI, r'{"log":"out of memory at \ud83d\n"}', r'level=fatal msg="out of memory at \ud83d"']
)
def test_half_a_character_in_a_log(line, locate):
    answer = locate(line + "\n", exit_code=1)
    assert (answer.cause, answer.evidence[0].text, answer.seen) == ("process.oom", "out of memory at ?", 1)


@pytest.mark.parametrize("run", ["a", " "])
def test_long_run_in_a_logfmt_line_takes_linear_time(run, knowledge):
    start = time.process_time()
    line = LineParser(knowledge).parse(f"level=error msg=boom {run * 60_000}z")
    assert (line.level, line.text) == ("error", "boom " + f"{run * 60_000}z".strip())
    assert time.process_time() - start < 2


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("1ms " * 60 + "x", None),
        ("1dour", None),
        ("2 hrs 30 mins", 9000),
        ("1h30m", 5400),
        ("5\xa0s", 5),
        ("2ms", 0.002),
    ],
)
def test_durations(text, seconds):
    assert seconds_in(text) == seconds


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.json", r'{"\ud83d": "\ude00"}', [(r"\ud83d", r"\ude00")]),
        ("a.yaml", "a: &x {b: 1, c: *x}\nd: *x\n", [("a.b", "1"), ("d.b", "1")]),
        ("a.yaml", "? [k]\n: v\n", [("?", "v")]),
    ],
)
def test_odd_settings(name, text, expected, knowledge):
    assert [one[:2] for one in read_settings(text, format_of(name, knowledge), knowledge)] == expected


def test_number_too_long_to_print_is_unparsable(knowledge):
    with pytest.raises(Unparsable, match="digits"):
        read_settings("a = 0x" + "f" * 5000, format_of("a.toml", knowledge), knowledge)


def test_narrowing_json_that_is_hard_to_write_again(knowledge):
    def narrow(value):
        good, now = (b'{"port": %d, "edit": %d, "odd": %b}' % (number, number, value) for number in (1, 2))
        return narrowed(good, now, {"port"}, format_of("a.json", knowledge), knowledge)

    assert json.loads(narrow(rb'"\ud83d"')) == {"port": 1, "edit": 2, "odd": "\ud83d"}
    assert narrow(r'"é\ud83d"'.encode()) is None
    assert narrow(b"9" * 5000) is None


def test_enormous_pattern_is_refused_with_its_line(tmp_path):
    rules = write(tmp_path, {"a.yaml": f"- fact: own\n  match: '{'ab' * 10_000}'\n  examples: [x]\n"})
    assert "a.yaml:2: a pattern is longer than 4,000" in diag.check(rules).problems[0]
