from datetime import date
from pathlib import Path

import pytest

from mullover import ConfigError
from mullover.evaluation.columns import Columns
from mullover.evaluation.problems import ProblemSet
from tests.support.quiz import evaluate, pupil
from tests.support.stub_server import ChatStub
from tests.support.workbooks import Raw, workbook

HEADER = ["question", "answer"]


def read(sheets, **options):
    problems = ProblemSet(workbook(Path("set.xlsx"), sheets, **options), Columns())
    return [(problem.question, *problem.answers) for problem in problems]


def test_a_workbook_is_evaluated():
    rows = [["id", *HEADER], [7, "What is 1 plus 1?", 2], [8, "What is 2 plus 2?", 4]]
    with ChatStub(pupil) as stub:
        report = evaluate(stub, workbook("set.XLSX", {"Sums": rows}), "--technique", "direct").json
    trials = [(trial["id"], trial["expected"], trial["status"]) for trial in report["trials"]]
    assert trials == [("7", "2", "right"), ("8", "4", "wrong")]


@pytest.mark.parametrize(
    ("cell", "answer"),
    [
        (391.0, "391"),
        (0, "0"),
        (0.1 + 0.2, "0.3"),
        (1e-7, "0.0000001"),
        (123456789012345, "123456789012345"),
        (False, "false"),
        (date(2024, 3, 5), "2024-03-05"),
        (Raw('s="2"', "<v>1.0625</v>"), "25:30:00"),
        (Raw("", "<f>17*23</f><v>391</v>"), "391"),
        (" 1,234.5 ", "1234.5"),
        ("007", "007"),
    ],
)
def test_a_cell_is_read_by_its_type(cell, answer):
    assert read({"Set": [HEADER, ["Why?", cell]]}) == [("Why?", answer)]


def test_decimal_commas_in_text_do_not_change_a_number_cell():
    rows = [HEADER, ["x", 1.234], ["y", "2,5"], ["z", "1.234"]]
    assert read({"Set": rows}) == [("x", "1.234"), ("y", "2.5"), ("z", "1234")]


def test_every_visible_sheet_of_problems_is_read():
    sheets = {
        "Notes": [["question", "What the model is asked"], ["More", "notes"]],
        "Empty": [],
        "Easy": [["Our set"], [], [None, *HEADER], [None, "x", 1], [], [None, "# later"]],
        "Old": [HEADER, ["y", 2]],
        "Hard": [["Expected", "Prompt"], [3, "z"]],
    }
    assert read(sheets, hidden=["Old"]) == [("x", "1"), ("z", "3")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "has no problems"),
        ([["Frage", "Antwort"], ["x", 1]], "no column 'question' among: Frage, Antwort"),
        ([[], HEADER, ["x", 1], ["y"]], "sheet 'Set', row 4: there is no answer"),
        ([HEADER, ["x", Raw('t="e"', "<v>#DIV/0!</v>")]], "row 2: there is no answer"),
        ([HEADER, ["x", Raw("", "<f>1+1</f>")]], "row 2: there is no answer"),
    ],
)
def test_a_fault_is_reported_with_its_place(rows, message):
    with pytest.raises(ConfigError, match=f"set.xlsx.*{message}"):
        read({"Set": rows})


@pytest.mark.parametrize("content", [b"", b"question,answer\nx,1\n", b"PK\x03\x04\0\0"])
def test_what_is_no_workbook_is_refused(content):
    Path("set.xlsx").write_bytes(content)
    with pytest.raises(ConfigError, match=r"set\.xlsx as a workbook.*Save it again"):
        list(ProblemSet(Path("set.xlsx"), Columns()))
