"""The HTML report in Chromium. Every test also fails on a console error or a request."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mullover.api import archive
from mullover.core.text import printable
from mullover.report import html
from tests.support import sample_runs
from tests.support.bugs import FILES, FIX, repair, strong
from tests.support.projects import git, repository
from tests.support.sample_results import CAUSE, DOUBT, changed, passing, repaired, view_of

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.skipif(not sample_runs.CHROMIUM, reason="Chromium is not installed.")


@pytest.fixture(scope="module")
def browser():
    with sample_runs.chromium() as browser:
        yield browser


def stored(make):
    with ThreadPoolExecutor(1) as thread:  # Playwright's event loop has this one
        return archive.run_view(thread.submit(make).result().run_id)


@pytest.fixture
def report(browser):
    """Opens the report of a view, or makes a run and opens its report."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    faults, requests = [], []
    file = Path("report.html").absolute()

    def open_report(source, size=(1280, 720)):
        view = stored(source) if callable(source) else source
        file.write_text(html.page(view), encoding="utf-8")
        page = context.new_page()
        page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        return page

    yield open_report
    context.close()
    assert (faults, requests) == ([], [file.as_uri()] * max(len(requests), 1))


def test_a_debug_run_leads_with_its_patch_and_tells_why_the_first_one_lost(report, tmp_path):
    page = report(lambda: sample_runs.debug(tmp_path / "project", output="what the check said"))
    expect(page.locator(".status")).to_contain_text("Verified")
    expect(page.locator("#answer .added")).to_have_text("+    return cents // 5")
    expect(page.locator(".card.verified")).to_have_attribute("aria-selected", "true")
    expect(page.locator(".card.refuted.on-path")).to_have_count(0)

    page.click(".runner-up")
    detail = page.locator("#detail")
    expect(detail.locator("h3")).to_contain_text("refuted")
    expect(detail.locator(".added")).to_have_text("+    return cents // 3")
    for summary in detail.locator("summary").all():
        summary.click()
    for shown in ("what the check said", "too high", '"replace": "cents // 3"', "0.10 by check"):
        expect(detail.get_by_text(shown).first).to_be_visible()

    for words, shown in (("CENTS // 3", "+    return cents // 3"), ("check said", "check said")):
        page.fill("#search", words)  # neither is in the text of a thought
        expect(detail.get_by_text(shown).first).to_be_visible()
        expect(page.locator("#found")).to_contain_text("1 of")

    expect(page.locator("#cost tbody th").first).to_have_text("scripted")
    page.locator("#timeline rect").last.click()
    page.click("#call .link")
    expect(detail.locator("h3")).to_have_text("plan chosen")


@pytest.mark.parametrize(
    "source",
    ["a = 'é'\nb = 1\nc = 3\n", "a = 'é'\r\nb = 1\r\nc = 3\r\n", "a = '\x0c'\nb = 1\n\n"],
    ids=["LF", "CRLF", "blank last line"],
)
def test_git_applies_the_patch_that_is_copied_saved_or_selected(report, tmp_path, source):
    root, fixed = repository(tmp_path, {"a.py": source}), source.replace("1", "2").encode()
    (root / "a.py").write_bytes(fixed)
    patch = git(root, "diff")
    page = report(view_of(repaired(passing(), patch=patch)))

    def pasted():
        return page.evaluate("navigator.clipboard.readText()").encode()

    page.click("#copy")
    expect(page.locator("#copied")).to_have_text("Copied")
    taken = [pasted()]
    with page.expect_download() as saving:
        page.click("#save")
    taken.append(Path(saving.value.path()).read_bytes())
    page.evaluate("navigator.clipboard.writeText('')")
    page.locator(".patch .diff").select_text()
    page.keyboard.press("ControlOrMeta+C")
    taken.append(pasted())

    assert taken == [patch.encode()] * 3
    for one in taken:
        git(root, "checkout", "a.py")
        git(root, "apply", stdin=one)
        assert (root / "a.py").read_bytes() == fixed


def test_the_first_screen_has_the_verdict_the_doubts_the_cause_and_the_patch(report, tmp_path):
    check = f"{sys.executable} -S -c 'import prices; assert prices.total(100) == 120'"
    root = repository(tmp_path, FILES)
    view = stored(lambda: asyncio.run(repair(root, strong(FIX), check=check)))
    wordy = changed(
        view,
        doubts=(DOUBT.model_copy(update={"evidence": "tax(19.99)\n" * 30}),) * 2,
        answer="## Root cause\n\n" + f"{CAUSE} " * 80,
    )
    for size in ((1280, 800), (390, 720)):
        for shown in (view, changed(view, doubts=(DOUBT,)), wordy):
            page = report(shown, size)
            parts = page.locator(".status, .doubt summary, .cause .prose, .patch .hunk").all()
            assert len(parts) == 3 + len(shown.result.doubts)
            for part in parts:
                expect(part).to_be_in_viewport(ratio=0.99)
            assert page.locator("html").evaluate("html => html.scrollWidth") == size[0]
    page.get_by_text("Show all of it").click()
    expect(page.locator(".clamped")).to_have_count(0)


def test_a_debate_folds_zooms_and_is_searched(report):
    page = report(sample_runs.debate)
    cards = page.locator(".card")
    expect(cards).to_have_count(8)
    expect(page.locator("#edges .refutes")).not_to_have_attribute("d", "")
    expect(page.locator("#overlap")).to_contain_text("6 calls, up to 2 at once")

    cards.filter(has_text="Keep the monolith").first.locator(".toggle").click()
    expect(cards).to_have_count(6)
    page.fill("#search", "REFUTES")
    expect(page.locator("#found")).to_have_text("1 of 1")
    expect(page.locator(".card:not(.dimmed)")).to_contain_text("refutes")

    before = cards.first.bounding_box()["height"]
    page.click("#zoom-out")
    assert cards.first.bounding_box()["height"] == pytest.approx(before * 0.8, abs=0.1)


def test_it_works_by_keyboard_in_the_dark_and_on_a_phone(report):
    page = report(sample_runs.debate)
    page.focus("#graph")
    for key in ("Home", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#detail > .words").first).to_have_text("One deploy is simple.")
    page.keyboard.type("/scale apart")
    expect(page.locator("#found")).to_contain_text("1 of 2")
    page.keyboard.press("Enter")
    expect(page.locator("#found")).to_contain_text("2 of 2")
    page.press("#timeline", "ArrowRight")
    expect(page.locator("#call h4")).to_contain_text("position")

    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
    page.click("#theme")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator("html").evaluate("html => html.scrollWidth") == 360


def test_a_large_run_keeps_only_what_is_in_view_in_the_page(report):
    page = report(lambda: sample_runs.sprawl(300))
    page.click("#unfold")
    page.press("#graph", "End")
    expect(page.locator(".card[aria-selected=true]")).to_be_in_viewport()
    assert page.locator(".card").count() < 30


def test_markup_stays_text(report, tmp_path):
    hostile = sample_runs.HOSTILE
    page = report(lambda: sample_runs.debug(tmp_path / "p", hostile, cause=hostile, output=hostile))
    for number in range(page.locator(".card").count()):
        page.locator(".card .text").nth(number).click()
        assert page.locator("img, a, script:not([type])").count() == 0
    expect(page.locator("#answer")).to_contain_text(printable(hostile))
    expect(page.locator("#detail details").first).to_contain_text(hostile[:100])
    assert page.evaluate("window.broken") is None
