import pytest

from mullover.core.model import ModelRequest
from mullover.models.local.sampling import Sampling


def sampling(**options):
    return Sampling.of(ModelRequest(messages=(), max_tokens=9, **options))


def test_zero_is_passed_on_as_a_temperature_and_a_seed():
    options = sampling(temperature=0, seed=0).options
    assert (options["temperature"], options["seed"]) == (0, 0)
    assert "temperature" not in sampling().options


def test_the_whitespace_that_ends_a_prefill_is_forced_and_is_not_part_of_the_reply():
    line = sampling(prefill="x = y\n    ", stop=("\n", "```"))
    assert line.options["grammar"] == r'root ::= "\n    " .*'
    assert line.options["stop"] == ["```"]
    assert line.read("\n  ") == ("", False)
    assert line.read("\n    return 1") == ("return 1", False)
    assert line.read("\n    return 1\n```") == ("return 1", True)


@pytest.mark.parametrize(
    ("prefill", "lead"),
    [
        ("def f(x):\n    ", "):\n    "),
        ('    Adds.\n    """\r\n    ', '.\n    """\r\n    '),
        ("```python\n", "\n"),
        ("Answer: ", " "),
        ("f(x)", ""),
    ],
)
def test_punctuation_is_forced_along_with_the_line_break_after_it(prefill, lead):
    asked = sampling(prefill=prefill)
    assert asked.lead == lead
    assert asked.read(f"{lead}return") == ("return", False)


def test_a_prefill_outranks_a_schema():
    schema = {"type": "object"}
    assert sampling(json_schema=schema).options["json_schema"] == schema
    assert "json_schema" not in sampling(json_schema=schema, prefill="{").options
