import pytest

from mullover.localization.ci_log import without_ci_noise

LINES = ["def test_tax():", ">   assert tax(100) == 20", "", "E   assert 25 == 20", "1 failed"]


@pytest.mark.parametrize(
    "stamp",
    [
        "2025-03-04T10:11:12.1234567Z ",
        "test (3.12)\tRun pytest\t2025-03-04T10:11:12.1234567Z ",
        "2025-03-04T10:11:12.123456Z 01O ",
        "[2025-03-04T10:11:12.123Z] ",
        "[10:11:12] ",
        "10:11:12  ",
    ],
)
def test_stamps_and_colours_go_and_indentation_stays(stamp):
    log = "".join(f"{stamp}\x1b[31m{line}\x1b[0m\r\n" for line in LINES)
    assert without_ci_noise(f"CI is red:\n{log}") == "\n".join(["CI is red:", *LINES])


def test_markers_and_colours_that_were_pasted_as_text_go():
    lines = ["##[group]Run pytest", "##[endgroup]", "##[error]^[[31mIt failed.^[[0m"]
    log = "\n".join(f"2025-03-04T10:11:12.1234567Z {line}" for line in lines)
    assert without_ci_noise(log) == "Run pytest\nIt failed."


@pytest.mark.parametrize(
    "symptom",
    [
        "2025-03-04T10:11:12Z is parsed as local time",
        "[10:11:12] is printed twice",
        r"style() prints \x1b[31m, or ^[[31m, when piped",
        "\n".join(f"2025-03-04T10:11:1{n}.000Z retrying" for n in range(9)),
    ],
)
def test_a_symptom_about_times_or_colours_is_left_alone(symptom):
    assert without_ci_noise(symptom) == symptom
