"""The docs' examples run, with a scripted model in the place of the local one."""

import os
import re
import shlex
import sys
from functools import partial
from pathlib import Path

import pytest

import mullover
from mullover.config import configure, user_file
from mullover.tasks import dimensions
from tests.support.bugs import FILES, FIXED, RIGHT, engineer
from tests.support.experts import helpful
from tests.support.projects import PYTEST, repository, write
from tests.support.scripted import Scripted, in_turn
from tests.support.terminal import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def found(pattern):
    texts = ((page, page.read_text(encoding="utf-8")) for page in PAGES)
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page, text in texts
        for number, block in enumerate(re.findall(pattern, text, re.M))
    ]


def blocks(language):
    return found(rf"^```{language}\n((?s:.*?))^```")


@pytest.fixture(autouse=True)
def as_a_reader(monkeypatch, sealed):
    monkeypatch.setattr(
        "mullover.api.connecting.connect", lambda spec, *_, **__: Scripted(helpful, spec)
    )
    for block in blocks("yaml"):
        [text] = block.values
        write(Path.cwd(), {f"{text.split()[1]}.yaml": text})


# The example of `serve` needs a server, so tests/server runs it.
@pytest.mark.parametrize("code", [b for b in blocks("python") if not b.id.startswith("serve-")])
def test_python(code, capsys):
    exec(code, {"__name__": "example"})
    assert capsys.readouterr().out.strip() not in ("", "None")


@pytest.mark.parametrize(
    ("keyword", "replies", "printed"),
    [
        ("verifier", ["(", r"\d+\.\d+\.\d+", r"(0|[1-9]\d*)\.\d+\.\d+"], "verified (0|[1-9]"),
        ("output_type", [{"arrival": "2027-05-03", "nights": n} for n in (0, 3)], "nights=3"),
        ("history", ["374", "It is 391."], "It is 391."),
    ],
)
def test_the_librarys_examples_do_what_they_say(keyword, replies, printed, monkeypatch, capsys):
    model = Scripted(in_turn(*replies))
    monkeypatch.setattr("mullover.api.connecting.connect", lambda *_, **__: model)
    examples = (block.values[0] for block in blocks("python") if block.id.startswith("python"))
    [code] = [example for example in examples if f" {keyword}=" in example]
    exec(code, {"__name__": "example"})
    assert printed in capsys.readouterr().out
    assert len(model.requests) == len(replies)


@pytest.mark.parametrize("command", found(r'^    mullover ((?:solve|design) "(?!.*--max-cost).*)'))
def test_commands(command):
    ran = run(*shlex.split(command), "--json")
    assert (ran.json["error"], ran.json["stop_reason"]) == (None, "finished")


@pytest.mark.parametrize("command", found(r"^    mullover (debug .*)"))
def test_debugging(command, monkeypatch):
    model = partial(Scripted, engineer(lambda _: RIGHT))
    monkeypatch.setattr("mullover.api.connecting.connect", lambda spec, *_, **__: model(spec))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    write(repository(Path.cwd(), FIXED), FILES)
    words = shlex.split(command.replace("REV", "HEAD"))
    assert run(*words, "--repeat", 1, "--json").json["verification"] == "verified"


@pytest.mark.parametrize("page", ["start", "usage", "views"])
def test_what_follows_a_run(page):
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    commands = re.findall(r"^    mullover ((?:runs|show|resume|apply)\b[^#\n]*)", text, re.M)
    model, root = Scripted(engineer(lambda _: RIGHT)), write(Path.cwd(), FILES)
    result = mullover.solve_sync("too high", models=model, repo=root, check=PYTEST, repeat=1)
    assert commands
    for command in commands:
        words = shlex.split(re.sub(r"(?<=--thought )\S+", result.details["winner"], command))
        words += ["-m", model.name] if words[0] == "resume" else []
        assert run(*words).status == 0, command


def test_a_task_of_ones_own_takes_under_40_lines_and_runs():
    assert len(Path("postmortem.yaml").read_text().splitlines()) < 40
    ran = run("solve", "The disk filled up.", "--task", "postmortem.yaml")
    assert re.findall("^## (.*)", ran.out, re.M) == ["Timeline", "Cause", "Actions"]


def test_a_technique_of_ones_own_takes_30_lines():
    [code] = [
        block.values[0] for block in blocks("python") if "def second_opinion" in block.values[0]
    ]
    assert len(code.splitlines()) <= 30


@pytest.mark.parametrize("text", blocks("toml"))
def test_configuration(text):
    write(user_file().parent, {user_file().name: text})
    assert configure({}).settings.model_fields_set


@pytest.mark.parametrize("command", found(r"^    mullover (eval .*)"))
def test_evaluations(command):
    write(Path.cwd(), {"problems.csv": blocks("csv")[0].values[0]})
    report = run(*shlex.split(command), "--json").json
    assert [(arm["n"], arm["failed"]) for arm in report["arms"]] == [(2, 0)] * 3


@pytest.mark.parametrize("text", blocks("json"))
def test_actions(text):
    assert dimensions.load([write(Path.cwd(), {"one.json": text}) / "one.json"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        text = (page.parent / file if file else page).read_bytes().decode(errors="replace")
        headings = re.findall(r"^#+ (.*)", text, re.M)
        assert not anchor or anchor in [re.sub(r"\W+", "-", name.lower()) for name in headings]
