import re
import runpy
import shlex
import subprocess
import sys

import pytest
from support import ROOT, run, write

import diag
from diag.cli import command_parser
from diag.knowledge.profile_shapes import PROFILE
from diag.knowledge.shapes import ENTRIES
from diag.probes import PROBE_FACTS
from diag.profile import read_profile

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    for code in blocks(page, "python"):
        exec(code, {})


def test_readme_shows_what_its_command_prints():
    command = shlex.split(blocks("README.md", "sh")[0].splitlines()[0], comments=True)
    assert run(*command[1:], cwd=ROOT).stdout.startswith(blocks("README.md", "text")[0])


def test_guide_takes_a_line_from_unknown_to_tested(tmp_path):
    log = write(tmp_path, {"a.log": blocks("docs/teaching.md", "text")[0]}) / "a.log"
    rules = write(tmp_path / "rules", {"acme.yaml": "\n".join(blocks("docs/teaching.md", "yaml"))})
    assert diag.locate(log, exit_code=1).cause == "unknown"
    assert diag.locate(log, exit_code=1, rules=rules).steps == ["See what is stuck: `ls -lt /var/spool/acme`."]
    assert diag.check(rules).problems == []


def commands_in(page):
    """The arguments of each `diag` command in its shell examples."""
    lines = (line.rpartition("| ")[2] for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("diag ") and "(" not in line]


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=lambda page: page.name)
def test_shell_examples_are_accepted(page):
    for name, *arguments in commands_in(page):
        assert callable(command_parser(name).parse_args(arguments).run)


def shell(block):
    script = f'diag() {{ "{sys.executable}" -m diag "$@"; }}\n{block}'
    done = subprocess.run(["bash", "-e", "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_knowledge_base_walk_through():
    causes = re.findall(r"^(\S+), confidence", shell(blocks("docs/knowledge-base.md", "sh")[0]), re.MULTILINE)
    assert causes == ["process.panic", "flowd.cycle", "process.panic"]


def test_history_walk_through(tmp_path):
    snapshot, *rest, undo = blocks("docs/history.md", "sh")[0].replace("/etc/", f"{tmp_path}/").splitlines()
    conf = write(tmp_path, {"shop/a.conf": "size 1\n", "resolv.conf": ""}) / "shop/a.conf"
    shell(snapshot)
    conf.write_text("size 2\n")
    shown = shell("\n".join(rest))
    assert "size: 1 -> 2" in shown and conf.read_text() == "size 1\n"
    shell(undo.replace("g41c9", re.search(r"diag undo (\w+)", shown)[1]))
    assert conf.read_text() == "size 2\n"


@pytest.mark.parametrize("page", ["diagnosing.md", "guard.md"])
def test_profile_examples_load(page, tmp_path):
    text = blocks(f"docs/{page}", "yaml")[0]
    assert list(read_profile(str(write(tmp_path, {"a.yaml": text}) / "a.yaml"))) == re.findall(
        r"^\w+", text, re.MULTILINE
    )


def test_generated_files_are_current():
    for name, text in runpy.run_path(str(ROOT / "scripts/write-generated"))["generated"]().items():
        if name.endswith(".json") or sys.version_info < (3, 13):  # argparse wraps usage differently from then on
            assert (ROOT / name).read_text() == text, f"run scripts/write-generated for {name}"


def test_reference_names_everything(knowledge):
    rules, output = ((ROOT / "docs" / name).read_text() for name in ("rules.md", "output.md"))
    assert [name for name in [*PROBE_FACTS, *ENTRIES["fact"]["properties"]] if f"`{name}`" not in rules] == []
    assert [kind for kind in ENTRIES if kind not in rules] == []
    manual = "".join(page.read_text() for page in PAGES)
    assert [key for key in PROFILE["properties"] if not re.search(rf"`{key}[`.]", manual)] == []
    assert [name for name in [*knowledge.causes, *diag.Diagnosis._fields] if f"`{name}`" not in output] == []


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#]+)", page.read_text())]
    assert [link for page, link in links if "://" not in link and not (page.parent / link).exists()] == []
