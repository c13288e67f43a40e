import pytest

from mullover import ConfigError
from mullover.config import configure, user_file
from tests.support.projects import write


def users(text):
    write(user_file().parent, {user_file().name: text})


def test_flags_outrank_variables_then_the_projects_file_then_the_users(tmp_path, monkeypatch):
    users("seed = 1\nrepeat = 1\nmax_calls = 1\nconcurrency = 1")
    write(tmp_path, {"mullover.toml": "seed = 2\nrepeat = 2\nmax_calls = 2"})
    monkeypatch.setenv("MULLOVER_SEED", "3")
    monkeypatch.setenv("MULLOVER_REPEAT", "3")
    settings = configure({"seed": 4, "repeat": None}, tmp_path).settings
    assert (settings.seed, settings.repeat, settings.max_calls, settings.concurrency) == (
        4,
        3,
        2,
        1,
    )


@pytest.mark.parametrize(
    "line",
    [
        'sandbox = "none"',
        "Allow-Network = true",
        'env = ["HOME"]',
        'mount = ["/"]',
        'check = "make"',
        '[mcp_servers.x]\ncommand = "make"',
        'model = "compat:x@http://127.0.0.1:9/v1"',
        'models = ["compat:x@http://127.0.0.1:9/v1"]',
        'judge = "local:./weights.gguf"',
        '[models."openai:x"]\nbase_url = "http://127.0.0.1:9"',
    ],
)
def test_a_projects_file_picks_no_endpoint_key_command_or_sandbox(tmp_path, line):
    found = configure({}, write(tmp_path, {"mullover.toml": line}))
    assert found.settings == configure({}).settings
    assert "may not set" in found.warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(encoding):
    users('# é\r\n\r\nMax-Time = "5m"\r\nprotect = "café"\r\nratio = "3:2"\r\n'.encode(encoding))
    settings = configure({}).settings
    assert (settings.max_time, settings.protect, settings.ratio) == (300, ("café",), (3, 2))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 1\nmax_cots = 2", r"line 2: .*'max_cost'"),
        ("\n\nrepeat = 0", r"line 3: .*greater than 0"),
        ('seed = 1\n[models."openai:x"]\ncontxt = 3', r"line 3: .*'context'"),
        ("seed = ", "not valid TOML"),
        ("format = 2", "line 1"),
        pytest.param("seed = " + "9" * 5000, "not valid TOML", id="long number"),
        pytest.param("a = " + "[" * 9999, "nested too deeply", id="deep list"),
        pytest.param("a" + ".a" * 2000 + " = 1", "nested too deeply", id="deep key"),
    ],
)
def test_an_error_is_reported_with_file_line_and_cause(text, message):
    users(text)
    with pytest.raises(ConfigError, match=rf"mullover\.toml.*{message}"):
        configure({})


def test_a_file_pasted_from_a_chat_or_typed_in_full_width_reads_the_same():
    users('```toml\ntechnique = "\uff54\uff52\uff45\uff45"\n```\n')
    assert configure({}).settings.technique == "tree"


def test_an_invalid_variable_is_named(monkeypatch):
    monkeypatch.setenv("MULLOVER_MAX_TIME", "soon")
    with pytest.raises(ConfigError, match="MULLOVER_MAX_TIME"):
        configure({})
