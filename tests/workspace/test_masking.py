"""What is hidden in a command's output, and what stays readable."""

import json
import os
import pickle
from pathlib import Path
from xml.etree import ElementTree

import pytest

from mullover.workspace import private_files
from mullover.workspace.masking import Mask
from mullover.workspace.snapshot import capture
from mullover.workspace.store import ObjectStore
from tests.support.projects import repository, write
from tests.support.sandboxes import MAIN_TIERS, make_runner, run

SOURCE = "def total(cents):\n    return cents + tax(cents)\n"
TOKEN = "zq81-Jw4kPm0aT7xv-93bdEuLc55hy"


@pytest.fixture
def mask_of(tmp_path):
    def make(ignored, tracked=None, env=None, mounts=()):
        files = {".gitignore": "local/\n", "src/shop/prices.py": SOURCE, **(tracked or {})}
        root = repository(tmp_path / "project", files)
        write(root / "local", ignored)
        store = ObjectStore(tmp_path / "store")
        return Mask(store, capture(root, store, home=tmp_path / "home"), env or {}, mounts)

    return make


@pytest.mark.parametrize(
    ("name", "content", "secret"),
    [
        ("settings.py", "DB_PASSWORD = 'sunshine'\n", "sunshine"),
        ("settings.py", 'API_KEY: str = "12345678"  # mine\n', "12345678"),
        ("settings.py", "os.environ['TOKEN'] = 'a\\\\b c d'\n", "a\\b c d"),
        ("settings.py", "HOST = 'db.internal.corp'\n", "db.internal.corp"),
        ("app.env", "export DB_PASS=p(a)ss&me # the old one\r\n", "p(a)ss&me"),
        ("app.env", "URL=postgres://me:hunter2@db/shop\n", "hunter2"),
        ("app.yml", "db:\n  password: correct horse\n", "correct horse"),
        ("app.json", '{"a":1,"clientSecret":"pässwört","b":2}', "pässwört"),
        ("app.json", "[" + '{"a": 1},' * 900 + '{"token": "abcdef"}]', "abcdef"),
        ("app.xml", "<db><password>sunshine</password></db>", "sunshine"),
        ("app.php", "define('DB_PASSWORD', 'sunshine');", "sunshine"),
        ("login", "machine example.invalid login me password sunshine\n", "sunshine"),
        ("requests.log", "GET /?token=abcdef&page=2\n", "abcdef"),
        ("one", f"{TOKEN}\n", TOKEN),
        ("people.csv", "name,born\nSome Patient,1985-12-10\n", "Some Patient,1985-12-10"),
        ("app.env", "PASS=123\n", "PASS=123"),
        ("app.env", "PASS=sunshine\r\n".encode("utf-16"), "sunshine"),
    ],
    ids=lambda value: str(value[:20]),
)
def test_a_value_or_line_of_an_ignored_file_is_masked(mask_of, name, content, secret):
    assert mask_of({name: content}).text(f"got <{secret}>") == f"got <[masked: {name}]>"


def test_a_credential_is_masked_when_it_is_escaped_joined_or_shortened(mask_of):
    mask = mask_of({"a.ini": f'password = é"b@c\\d\ntoken = {TOKEN}\n'}, env={"KEY": "k3y" * 9})
    label = "[masked: a.ini]"
    assert mask.text(json.dumps('é"b@c\\d')) == f'"{label}"'
    assert mask.text("://me:%C3%A9%22b%40c%5Cd@") == f"://me:{label}@"
    assert mask.text(f"\\n{TOKEN}x") == f"\\n{label}x"
    assert mask.text(f"'{TOKEN[:12]}...{TOKEN[-13:]}' == 1") == f"'{label}...{label}' == 1"
    assert mask.text("'Bearer ...yk3yk3y'") == "'Bearer ...$KEY'"


def test_the_parts_of_a_variables_value_are_masked(mask_of):
    key = (
        "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\nAQEFAASCBKcwggSjAg1AAoIB\n-----END KEY-----"
    )
    mask = mask_of({}, env={"URL": "postgres://me:hunter2@db/shop", "PEM": key, "KEY": TOKEN})
    assert mask.text("password='hunter2'") == "password='$URL'"
    assert mask.text("E   - AQEFAASCBKcwggSjAg1AAoIB") == "E   - $PEM"
    # What pytest leaves after "Skipping 35 identical leading characters in diff".
    assert mask.text(f"E  - {TOKEN[-12:]}\nE  + {TOKEN[-12:-1]}X") == "E  - $KEY\nE  + $KEY"


def test_a_binary_file_is_masked_and_keeps_its_structure(mask_of):
    mask = mask_of({"a.ini": f"password = pässwört\ntoken = {TOKEN}\n"})
    recorded = pickle.dumps(["pässwört", f"<{TOKEN}>", b"\0\xff", 5])
    hidden = ["*" * len("pässwört".encode()), f"<{'*' * len(TOKEN)}>", b"\0\xff", 5]
    assert pickle.loads(mask.file("calls", recorded)) == hidden


def test_ordinary_words_numbers_source_paths_and_old_reports_stay_readable(mask_of):
    failure = (
        "src/shop/prices.py:2: in total\n    return cents + tax(cents)\n"
        "E   AssertionError: assert 125 == 120\n"
        "development true 8000 1000000000 2024-01-01 localhost postgres secretary\n"
        "FAILED src/shop/prices.py::total_of_two"
    )
    settings = "MODE=development\nDEBUG=true\nPORT=8000\nMAX=1000000000\nDAY=2024-01-01\n"
    ignored = {
        "app.env": f"{settings}HOST=localhost\nPASSWORD=postgres\nTOKEN=secret\nTOKEN_TTL=120\n",
        "build/prices.py": SOURCE,
        "SOURCES.txt": "src/shop/prices.py\nsrc/shop/prices.py::total_of_two\n",
        "last.log": failure,
        "report.xml": f"<testsuite>\n{failure}\n</testsuite>",
        "node_modules/p/a.txt": failure,
        "py/pyvenv.cfg": "",
        "py/a.txt": failure,
        "a.bin": b"\0" + failure.encode(),
    }
    assert mask_of(ignored, {"compose.yml": "image: postgres\n"}).text(failure) == failure


def test_a_long_source_file_with_an_ignored_copy_stays_readable(mask_of):
    code = "".join(f"    name_{n} = 'the value number {n}'\n" for n in range(400))
    mask = mask_of({"build/a.py": f"{code}token = '{TOKEN}'"}, {"a.py": code})
    assert mask.text(code + TOKEN) == f"{code}[masked: a.py]"


def test_mounted_files_and_tracked_secret_files_are_masked(mask_of, tmp_path):
    outside = write(tmp_path / "outside", {"deep/a.ini": "password = first1", "b": "second22"})
    os.mkfifo(outside / "deep/pipe")
    mask = mask_of({}, {".env": "TOKEN=third3\n"}, mounts=[outside / "deep", outside / "b"])
    assert mask.text("first1 second22 third3") == "[masked: a.ini] [masked: b] [masked: .env]"


def test_result_files_keep_their_structure(mask_of):
    mask = mask_of({"a.ini": 'password = a"<&>\\b\ntoken = 123456\nsecret = failed\n'})
    event = {"event": "failed", "text": 'x\na"<&>\\b 123456', "seconds": 0.123456}
    first, cut = mask.file("a.events", f'{json.dumps(event)}\n{{"eve'.encode()).split(b"\n")
    hidden = "x\n[masked: a.ini] [masked: a.ini]"
    assert (json.loads(first), cut) == (event | {"text": hidden}, b'{"eve')

    report = b'<a status="failed" m="a&quot;&lt;&amp;>\\b"><failed><![CDATA[123456]]></failed></a>'
    masked = ElementTree.fromstring(mask.file("report.xml", report))
    assert masked.attrib == {"status": "failed", "m": "[masked: a.ini]"}
    assert masked.findtext("failed") == "[masked: a.ini]"
    assert mask.file("log", b"[INFO] \xff 123456") == b"[INFO] \xff [masked: a.ini]"


def test_little_of_a_large_folder_is_read_and_settings_come_first(mask_of, monkeypatch):
    monkeypatch.setattr(private_files, "MAX_BYTES", 20_000)
    opened, real = [], Path.open
    bulk = {f"data/{n}.txt": f"row number {n} of the data\n" for n in range(300)}

    def spy(path, mode="r", *args, **options):
        opened.extend([path] * (mode == "rb"))
        return real(path, mode, *args, **options)

    monkeypatch.setattr(Path, "open", spy)
    mask = mask_of(bulk | {"z/z/z/config.json": '{"token": "abcdef"}'})
    assert mask.text("abcdef") == "[masked: config.json]"
    assert len(opened) <= 20


@pytest.mark.parametrize("tier", MAIN_TIERS)
async def test_the_runner_masks_output_and_files(tier, tmp_path):
    root = repository(tmp_path / "project", {".gitignore": "local.py\n.env\n"})
    write(root, {"local.py": f"DB_TOKEN = '{TOKEN}'\n", ".env": "DB_PASS=hunter2\n"})
    runner = make_runner(root, tier, mounts=[root / ".env"])
    result = await run(runner, "grep DB_ .env local.py | tee $MULLOVER_IO/copy")
    assert result.output == ".env:[masked: .env]\nlocal.py:[masked: local.py]\n"
    assert result.outputs == {"copy": result.output.encode()}
