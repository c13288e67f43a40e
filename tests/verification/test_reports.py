import shutil
from pathlib import Path

import pytest

from mullover.core.errors import ConfigError
from mullover.verification.reports import normalize_output, read_events, read_junit
from tests.support.projects import PYTEST

ROOT = Path("/project")
PASSING = '<testsuite><testcase classname="c" name="t"/></testsuite>'
FAILING = '<testsuite><testcase classname="c" name="t"><failure/></testcase></testsuite>'
NODE = "node --test --test-reporter=junit --test-reporter-destination=out.xml"
NODE_TESTS = """\
const {test, describe} = require("node:test"), assert = require("assert"), {add} = require("./add");
describe("add", () => {
  test("sums", () => assert.equal(add(1, 2), 3));
  test("keeps zero", () => assert.equal(add(0, 0), 0));
});
"""


def test_junit_cases_are_read_from_nested_suites():
    report = b"""<testsuites><testsuite name="all"><testsuite name="inner">
        <testcase classname="a" name="ok"/>
        <testcase classname="a" name="ok"><skipped/></testcase>
        <testcase classname="a" name="bad">
          <failure message="1 != 2">/project/a.js:3</failure>
        </testcase>
        <testcase classname="a" name="bad"><error message="teardown"/></testcase>
        <testcase classname="b.test.js" name="b.test.js"><failure/></testcase>
    </testsuite></testsuite></testsuites>"""
    results = read_junit([report], ROOT)
    assert {test: result.status for test, result in results.tests.items()} == {
        "a::ok": "passed",
        "a::ok #2": "skipped",
        "a::bad": "failed",
        "b.test.js": "failed",
    }
    assert results.tests["a::bad"].text == "1 != 2\na.js:3"


def test_a_broken_report_gives_no_results():
    assert read_junit([PASSING.encode(), b"<testsuite><testc"], ROOT) is None


def test_events_cut_off_in_the_middle_of_a_line_leave_the_test_unfinished():
    results = read_events({"a.events": b'{"event": "start", "test": "t"}\n{"event": "pas'}, ROOT)
    assert (results.status("t"), results.complete) == ("failed", False)


def test_output_for_models_has_no_times_addresses_or_colour():
    noisy = "\x1b[31m/project/a.py <A at 0x7f12345678>\x1b[0m\nok (1.2ms)\n== 1 failed in 0.12s =="
    assert normalize_output(noisy, ROOT) == "a.py <A at 0x...>\nok\n== 1 failed =="


async def test_a_committed_report_does_not_count(project):
    with pytest.raises(ConfigError, match="no readable JUnit report"):
        await project({"out.xml": FAILING}, command="false", junit="out.xml").start()


async def test_a_stale_report_does_not_stand_in_for_one_that_was_not_written(project):
    files = {"out/a.xml": PASSING, "failing": FAILING, "switch": ""}
    command = "if ls | grep -q s.itch; then cp fail* out/b.xml; fi"
    faulty = project(files, command=command, junit="out")
    assert (await faulty.start()).run.passed == 0
    assert (await faulty.assess({"switch": None})).reason == "1 of 1 failing test not seen to pass"


async def test_reports_are_found_by_a_glob_though_they_share_a_name(project):
    files = {"passing": PASSING, "failing": FAILING, "it's/old/TEST-a.xml": FAILING}
    command = "cd it?s; mkdir -p a b/c; cp ../passing a/TEST-a.xml; cp ../failing b/c/TEST-a.xml"
    command += "; cp ../failing a/other.xml"
    baseline = await project(files, command=command, junit="it's/**/TEST-*.xml").start()
    assert (baseline.passing, baseline.failing_tests) == (("c::t",), ("c::t #2",))


async def test_a_report_from_pytest_follows_a_module_from_error_to_pass(project):
    options = {"command": f"{PYTEST} --junitxml=out/r.xml", "junit": "out/r.xml"}
    faulty = project({"cart.py": "import nothing\n"}, **options)
    assert (await faulty.start()).failing_tests == ("tests.test_cart",)
    assert not (await faulty.assess({"cart.py": faulty.faulty})).verified
    assert (await faulty.fix()).verified


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.parametrize(
    ("source", "failing"),
    [("exports.add = (a, b) => a - b;", "add::sums"), ("exports.add = (;", "add.test.js")],
)
async def test_a_report_from_node_gives_each_result(project, source, failing):
    faulty = project({"add.js": source, "add.test.js": NODE_TESTS}, command=NODE, junit="out.xml")
    assert (await faulty.start()).failing_tests == (failing,)
    assert not (await faulty.assess({"add.js": "exports.add = () => 3;"})).verified
    assert not (await faulty.assess({"add.js": "process.exit(1 - 1);"})).verified
    assert (await faulty.assess({"add.js": "exports.add = (a, b) => a + b;"})).verified
