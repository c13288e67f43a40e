import json

import pytest
import yaml

from mullover import ConfigError, Task
from mullover.tasks import dimensions, libraries, loading
from mullover.tasks.scoring import read_score
from tests.support.projects import write

GOOD = """name: café
verdicts: {bad: 1, good: 2}
steps:
  - name: first
    prompt: Think about {{ problem }}.
    mix: 4:1
"""


def load(folder, content):
    return loading.load(write(folder, {"task.yaml": content}) / "task.yaml")


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        GOOD.replace(": ", ":\xa0", 2).replace("  ", "\xa0\xa0"),
        GOOD.replace("\n", "\r\n").encode("cp1252"),
        GOOD.replace("  ", "\t"),
        "// Exported\n" + json.dumps(yaml.load(GOOD, yaml.BaseLoader), indent="\t"),
        "\n\n# A title\n" + GOOD.replace("name:", "Name:").replace("steps", "STEPS"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, GOOD)
    assert load(tmp_path, saved).steps[0].mix == (4, 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("prompt:", "promt:", "line 5: Unknown key 'promt'. Did you mean 'prompt'"),
        ("{{ problem }}", "{{ problme }}", "line 5: .*Did you mean 'problem'"),
        ("{{ problem }}", "{% if %}", "line 5: .*no valid template"),
        ("Think about {{ problem }}.", "absent.j2", "line 5: Cannot read"),
        ("first", "first!", "line 4: .*only letters"),
        ("4:1", "most", "line 6: .*3:2"),
        ("    mix", "   mix", "line 6: .*not valid YAML"),
        ("    mix", "\tmix", "line 6: .*Use spaces only"),
        ("Think about {{ problem }}.", "{{ problem }}", "line 5: .*needs quotes"),
        ("Think about", "Think \x1b", "line 5: .*control character"),
        ("Think about {{ problem }}.", r'"\UFFFFFFFF"', "line 1: .*names no character"),
        ("good: 2", "good: 1", "line 2: .*same weight"),
        ("first", "problem", "line 3: .*taken"),
        ("mix: 4:1", "prompt: Again.", "line 6: .*twice"),
        (
            "steps:",
            "vetoes: [{criterion: safty, below: 4, verdict: bad}]\nsteps:",
            "line 3: .*'safety'",
        ),
        (GOOD, "- a list", "line 1: .*name, steps"),
        (GOOD, "a: &a [*a]", "line 1: .*nested too deeply"),
    ],
)
def test_a_fault_gets_file_line_and_cause(tmp_path, old, new, message):
    with pytest.raises(ConfigError, match=rf"task\.yaml, {message}"):
        load(tmp_path, GOOD.replace(old, new))


def doubling(form):
    """Twenty-five lines that stand for 2 ** 25 values."""
    lines = (f"a{n + 1}: &a{n + 1} {form.replace('*', f'*a{n}')}" for n in range(25))
    return "\n".join(["a0: &a0 {b: c}", *lines])


def prompted(prompt):
    return GOOD.replace("Think about {{ problem }}.", f'"{prompt}"')


PAST_A_LIMIT = {
    "bytes": ("#" * 2**21 + "\n", "over the limit of 2 MiB"),
    "values": ("a: [" + "1," * 1_000_000 + "]", "over 10,000 values"),
    "aliases": (doubling("[*, *]"), "over 10,000 values"),
    "merges": (doubling("{<<: *, <<: *}"), "over 10,000 values"),
    "an alias as a key": ("? [" + doubling("[*, *]").replace("\n", ",") + "]\n: 1", "quotes"),
    "a long alias": (f"a: &a {'x' * 10_000}\nb: [{'*a,' * 999}]", "over 2 MiB"),
    "33 levels": ("a: " + "[" * 32 + "]" * 32, "at most 32 levels"),
    "deep JSON": ('{"a":' * 100_000, "at most 32 levels"),
    "deep brackets": (prompted("{{" + "(" * 999 + "1" + ")" * 999 + "}}"), "too deeply"),
    "deep loops": (prompted("{% for a in path %}" * 30 + "{% endfor %}" * 30), "too deeply"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(tmp_path, case):
    content, message = PAST_A_LIMIT[case]
    with pytest.raises(ConfigError, match=rf"task\.yaml.*{message}"):
        load(tmp_path, content)


def test_names_that_refer_to_others_may_differ_in_letter_case(tmp_path):
    task = load(tmp_path, GOOD + "vetoes: [{criterion: Safety, below: 4, verdict: BAD}]")
    assert [(veto.criterion, veto.verdict) for veto in task.vetoes] == [("safety", "bad")]

    library = "name: a\norder: {Start: [END]}\ntemplates: [{name: b, stage: End, text: '{answer}'}]"
    loaded = libraries.load(str(write(tmp_path, {"a.yaml": library}) / "a.yaml"))
    assert [template.name for template in loaded.after(None, 1)] == ["b"]


def test_a_folder_of_actions_is_read_as_windows_and_macos_leave_it(tmp_path):
    def action(name):
        return json.dumps({"Name": name, "definition": "", "choices": {"A": {"definition": "é"}}})

    files = {"a.json": action("a").encode("utf-16"), "b.JSON": action("b"), "._a.json": b"\0\5"}
    loaded = dimensions.load([write(tmp_path, files)])
    assert [(d.name, d.choices["A"].definition) for d in loaded] == [("a", "é"), ("b", "é")]


@pytest.mark.parametrize("name", ["prompts/first.j2", "FIRST.TXT", "my prompts/first step.md"])
def test_a_prompt_can_be_a_file_beside_the_task(tmp_path, name):
    write(tmp_path, {name: "From a file: {{ problem }}"})
    load(tmp_path, GOOD.replace("Think about {{ problem }}.", name))
    assert "From a file: {{ 7*7 }}" in Task(tmp_path / "task.yaml").propose_prompt(
        "{{ 7*7 }}", [], "first", 1
    )


@pytest.mark.parametrize("name", loading.builtin_names())
def test_a_task_written_as_a_file_loads_as_itself(tmp_path, name):
    assert load(tmp_path, loading.as_file(loading.load(name))) == loading.load(name)


def marked(verdict, mark, safety=None):
    marks = {"Feasibility": mark, "Impact": mark, "Safety": safety or mark, "Simplicity": mark}
    return "\n".join(f"{name}: {value}" for name, value in (marks | {"Verdict": verdict}).items())


@pytest.mark.parametrize(
    ("task", "reply", "score"),
    [
        ("debug", marked("likely", 0), 0.6),
        ("debug", marked("likely", 10), 0.8),
        ("debug", "Verdict: unlikely", 0.3),
        ("refactor", marked("high_impact", 10), 1),
        ("refactor", marked("high impact", 10, safety=2), 0.2 + 0.2 * 0.84),
        ("game24", "impossible", 0),
        ("game24", "Sure.", 1),
    ],
)
def test_the_verdict_picks_a_band_and_the_rubric_a_place_in_it(task, reply, score):
    assert Task(task).read_value(reply) == pytest.approx(score)


def test_the_blend_weighs_verdict_and_rubric():
    task = loading.load("debug").model_copy(update={"scoring": "blend"})
    assert read_score(marked("likely", 8), task) == pytest.approx((0.7 * 5 + 0.3 * 8) / 17)
