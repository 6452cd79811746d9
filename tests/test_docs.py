import re
import runpy
import shlex
import sys

import pytest
from support import ROOT, run, write

import diag
from diag.knowledge.shapes import ENTRIES
from diag.probes import PROBE_FACTS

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


def test_generated_files_are_current():
    for name, text in runpy.run_path(str(ROOT / "scripts/write-generated"))["generated"]().items():
        if name.endswith(".json") or sys.version_info < (3, 13):  # argparse wraps usage differently from then on
            assert (ROOT / name).read_text() == text, f"run scripts/write-generated for {name}"


def test_reference_names_everything(knowledge):
    rules, output = ((ROOT / "docs" / name).read_text() for name in ("rules.md", "output.md"))
    assert [name for name in [*PROBE_FACTS, *ENTRIES["fact"]["properties"]] if f"`{name}`" not in rules] == []
    assert [kind for kind in ENTRIES if kind not in rules] == []
    assert [name for name in [*knowledge.causes, *diag.Diagnosis._fields] if f"`{name}`" not in output] == []


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#]+)", page.read_text())]
    assert [link for page, link in links if "://" not in link and not (page.parent / link).exists()] == []
