import sys

import pytest

from mullover.models.local import embedded
from mullover.models.local.speculation import Speculation

xllamacpp = pytest.importorskip("xllamacpp")
USUAL = "--model m --host 127.0.0.1 --slot-save-path . --port 1 --ctx-size 8 --parallel 1"


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("ngram-simple", ("size_n", "size_m")),
        ("ngram-map-k", ("size_n", "size_m")),
        ("ngram-map-k4v", ("size_n", "size_m")),
        ("ngram-mod", ("n_match", "n_max")),
    ],
)
def test_the_wheel_gets_each_kind_of_speculation(kind, fields, monkeypatch):
    flags = [str(word) for pair in Speculation(kind, 3, 9).flags.items() for word in pair]
    words = [*USUAL.split(), "--batch-size", "8", "--cache-ram", "0", *flags]
    monkeypatch.setattr(sys, "argv", ["embedded.py", *words])
    monkeypatch.setenv("LLAMA_API_KEY", "key")
    monkeypatch.setattr(xllamacpp, "Server", sys.exit)
    with pytest.raises(SystemExit) as started:
        embedded.serve()
    given, name = started.value.code.speculative, kind.replace("-", "_")
    assert [one.name for one in given.types] == [f"COMMON_SPECULATIVE_TYPE_{name.upper()}"]
    assert [getattr(getattr(given, name), field) for field in fields] == [3, 9]
