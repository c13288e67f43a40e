"""The HTML report in Chromium. Every test also fails on a console error or a request."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mullover.api import archive
from mullover.core.text import printable
from mullover.report import html
from tests.support import sample_runs

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.skipif(not sample_runs.CHROMIUM, reason="Chromium is not installed.")


@pytest.fixture(scope="module")
def browser():
    with sample_runs.chromium() as browser:
        yield browser


@pytest.fixture
def report(browser):
    """Makes a run, and opens its report."""
    context, faults, requests = browser.new_context(), [], []
    file = Path("report.html").absolute()

    def open_report(make):
        with ThreadPoolExecutor(1) as thread:  # Playwright's event loop has this one
            run_id = thread.submit(make).result().run_id
        file.write_text(html.page(archive.run_view(run_id)), encoding="utf-8")
        page = context.new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        return page

    yield open_report
    context.close()
    assert (faults, requests) == ([], [file.as_uri()])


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

    expect(page.locator("#cost tbody th").first).to_have_text("scripted")
    page.locator("#timeline rect").last.click()
    page.click("#call .link")
    expect(detail.locator("h3")).to_have_text("plan chosen")


def test_a_debate_folds_zooms_and_is_searched(report):
    page = report(sample_runs.debate)
    cards = page.locator(".card")
    expect(cards).to_have_count(7)
    expect(page.locator("#edges .refutes")).not_to_have_attribute("d", "")
    expect(page.locator("#overlap")).to_contain_text("4 calls, up to 2 at once")

    cards.filter(has_text="Keep the monolith").first.locator(".toggle").click()
    expect(cards).to_have_count(5)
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
    expect(page.locator("#call h4")).to_contain_text("argument")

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
