import json
from pathlib import Path

import pytest

from mullover import ConfigError
from mullover.evaluation.columns import Columns
from mullover.evaluation.problems import ProblemSet

CLEAN = 'question,answer\n"Café, for two?",1234.5\nWhy?,Paris\n'
EXPECTED = [("Café, for two?", ("1234.5",)), ("Why?", ("Paris",))]
OBJECTS = [
    {"question": "Café, for two?", "answer": 1234.5},
    {"question": "Why?", "answer": "Paris"},
]
LINES = "".join(f"{json.dumps(one)}\n" for one in OBJECTS)


def load(content, name="set.csv", mark=None, **named):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(ProblemSet(Path(name), Columns(named), mark))


def read(*given, **named):
    return [(problem.question, problem.answers) for problem in load(*given, **named)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("é", "e\u0301"),
        f"Our questions, and answers\n,\n\n{CLEAN}  \n,,\n",
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("Why", "# the hard ones\nquestion,answer\nWhy"),
        "sep=;\nQuestion;ANSWER ;\nCafé, for two?;1.234,5;\nWhy?;Paris;\n",
        "Notes\tExpected Answer\tPrompt\n\t1 234,5 €\tCafé, for two?\nold\tParis\tWhy?\n",
        'problem, solution, answer\n"Café, for two?", Add., "$1,234.5"\n Why? , So., Paris\n',
        CLEAN.replace("1234.5", "1.2345E+03"),
        CLEAN.replace("1234.5", "'1234.5"),
        CLEAN.replace("1234.5", "Twice 617.25 #### 1234.5"),
        LINES,
    ],
)
def test_tables_as_people_save_them(content):
    assert read(content) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode("utf-16"),
        f"// mine\n\n{LINES}\n".replace("question", "Input").replace("\n", "\r\n"),
        json.dumps(OBJECTS),
        json.dumps(OBJECTS, indent=2),
        LINES.replace("}\n", "},\n"),
    ],
)
def test_json_as_people_save_it(content):
    assert read(content, "set.JSONL") == EXPECTED


def test_json_values_that_look_empty_or_come_in_a_list():
    lines = ({"q": "a", "a": answer} for answer in (0, False, ["NYC", "New York"], "1,2"))
    answers = [("0",), ("false",), ("NYC", "New York"), ("1,2",)]
    assert [found for _, found in read("\n".join(map(json.dumps, lines)))] == answers


def test_columns_can_be_named():
    assert read("answer,Frage,Lösung\nx,Why?,7\n", question="frage", answer="LÖSUNG") == [
        ("Why?", ("7",))
    ]


def test_one_plain_number_settles_the_decimal_mark_for_the_rest():
    assert read("q;a\nx;1.234\ny;2,5\n") == [("x", ("1234",)), ("y", ("2.5",))]
    assert read("q;a\nx;1.234\ny;2.5\n")[0] == ("x", ("1.234",))
    assert read("q;a\nx;1,234\n", "set.csv", ",") == [("x", ("1.234",))]


def test_what_only_looks_like_a_number_changes_no_other_answer():
    for odd in ("1,2", "192.168.100.200"):
        found = read(f'q,a\nx,"{odd}"\ny,3.142\nz,2.5\n')
        assert [answer for _, (answer,) in found] == [odd, "3.142", "2.5"]
    assert read("q,a\nx,192.168.100.200\ny,3.142\n")[1] == ("y", ("3.142",))


def test_beside_answers_a_project_is_no_folder():
    assert load("project,q,a\nApollo,When?,1969\n")[0].repo is None


def test_a_repository_is_found_from_the_files_folder():
    Path("sets/shop").mkdir(parents=True)
    [problem] = load("repo,check\nshop,pytest -q\n", "sets/bugs.csv")
    assert (problem.repo, problem.check) == (str(Path.cwd() / "sets/shop"), "pytest -q")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no problems"),
        ("question,answer\n", "has no problems"),
        ("Frage,Antwort\nx,1\n", "no column 'question' among: Frage, Antwort.*--question-column"),
        ("question;answr\nx;1\n", "no column 'answer' among: question, answr"),
        ("prompt,input,answer\nx,y,1\n", "'prompt' and 'input' could each be the question"),
        ("q,a\nx,1\n\ny,\n", "line 4: there is no answer"),
        ('q,a\n"x\ny",1\n,2\n', "line 4: the question is empty"),
        ("q,a\nOne, two?,3\n", "line 2: there are more cells"),
        ('q,a\n"x,1\ny,2\n', "line 2: the quotes do not match"),
        ("q;a\nx;1.234\n", "line 2: the answer 1.234 could be 1.234 or 1234.*--decimal-mark"),
        ('q,a\nx,"1,2"\ny,3.142\n', "line 3: the answer 3.142 could be 3.142 or 3142"),
        ('{"q": "x", "a": NaN}\n', "line 1: there is no answer"),
        pytest.param('{"all": [\n' + "{},\n" * 50_000, "line 1: One object goes on", id="wrapped"),
        pytest.param(f"q,a\n{'x' * 2**24}x,1\n", "line 2: a cell is over", id="huge"),
        ("repo,check\nnowhere,make\n", "line 2: there is no folder"),
        pytest.param(f"q,a\n{'x' * 500_001},1\n", "line 2: .* over 500,000", id="long"),
        ('{"q": "x", "a": 1}\n{"q": "y", "a": }\n', "line 2: Expecting value"),
        ('{"q": "x", "a": 1}\n{"q": "y",\n', "line 2: It breaks off"),
        ('{"q": ["x"], "a": 1}\n', "line 1: the question is not a text"),
        pytest.param('{"q": ' + "[" * 100_000, "line 1: It is nested too deeply", id="deep"),
        ("q,a\n서울의 인구는?,9\n".encode("cp949"), "unknown encoding. Save it as UTF-8"),
        ("q,a\nCafé,1\n".encode() + b"\xe9,2\n", "unknown encoding"),
        (b"PK\x03\x04\0\0", "not text"),
    ],
)
def test_what_is_broken_or_ambiguous_is_reported_with_its_place(content, message):
    with pytest.raises(ConfigError, match=f"set.csv.*{message}"):
        load(content)
