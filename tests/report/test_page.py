"""The page, as headless Chromium shows it."""

import os
import shutil
from pathlib import Path

import pytest

from exactprob.report import read_report, write_report
from exactprob.results.document import make_document, to_json
from tests.cases.agreements import HOSTILE, agreement, hostile, wrong

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
CONTRAST = """([selector, property]) => {
    const light = colour => {
        const [r, g, b] = colour.match(/[\\d.]+/g).map(c => ((c / 255 + .055) / 1.055) ** 2.4);
        return .2126 * r + .7152 * g + .0722 * b + .05;
    };
    const paper = light(getComputedStyle(document.body).backgroundColor);
    const inks = [...document.querySelectorAll(selector)].map(
        element => light(getComputedStyle(element)[property]));
    return [paper, inks.map(ink => Math.max(ink / paper, paper / ink))];
}"""

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if (chromium := next(found, None)) is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("The page is tested in Chromium, which is not on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def tab(browser):
    with browser.new_page(offline=True) as tab:
        yield tab


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Every kind of claim and of exhibit, and markup wherever text can go."""
    stored = read_report(Path(__file__).with_name("format-1.json"))
    step = {"text": HOSTILE, "latex": rf"\text{{{HOSTILE}}}", "premise": True}
    table = {"kind": "table", "title": HOSTILE, "columns": [HOSTILE], "rows": [[HOSTILE]]}
    derivation = {"name": HOSTILE, "steps": [step], "proved": False}
    section = {"name": HOSTILE, "rules": HOSTILE, "derivations": [derivation], "exhibits": [table]}
    document = make_document(
        [*stored["agreements"], to_json(hostile())],
        seed=48213,
        command=HOSTILE,
        sections=[*stored["sections"], section],
    )
    return write_report(tmp_path_factory.mktemp("report"), document).as_uri()


def test_the_page_fetches_nothing_and_has_no_errors(tab, report):
    requests, complaints = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.goto(report)
    assert (requests, complaints) == ([report], [])
    ids = tab.eval_on_selector_all("[id]", "all => all.map(element => element.id)")
    assert len(ids) == len(set(ids))


def test_the_verdict_and_the_failures_come_first(tab, report):
    tab.goto(report)
    assert tab.inner_text("h1") == "3 of 7 claims disagree"
    verdicts = tab.locator(".claims .badge").all_inner_texts()
    assert verdicts == ["disagrees"] * 3 + ["inconclusive"] + ["agrees"] * 3
    assert "48213" in tab.inner_text("footer")


def test_a_claim_shows_its_evidence(tab, report):
    tab.goto(report)
    claim = tab.locator(".claim", has_text="off_by_one")
    for part in ("11/21", "151,040", "Equality is ruled out.", "--exactprob-seed=48213"):
        assert part in claim.inner_text()
    top, bottom = (number.bounding_box() for number in claim.locator("mfrac mn").all())
    assert top["y"] + top["height"] <= bottom["y"]
    assert claim.locator("svg").bounding_box()["width"] > 300


def test_text_stays_text(tab, report):
    tab.goto(report)
    assert tab.locator("script, img, iframe, [onerror], math [href], body style").count() == 0
    assert HOSTILE in tab.locator(".claims a").all_inner_texts()
    assert "$x^{$ <b>&amp;" in tab.locator("svg text").all_text_contents()
    assert "conjecture, not proved" in tab.inner_text("#problem-2")


@pytest.mark.parametrize("width", [320, 390, 800, 1000])
def test_nothing_scrolls_sideways(tab, report, width):
    tab.set_viewport_size({"width": width, "height": 700})
    tab.goto(report)
    assert tab.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize(
    ("media", "scheme", "dark"),
    [("screen", "light", False), ("screen", "dark", True), ("print", "dark", False)],
)
def test_words_and_plots_are_legible_in_each_theme(tab, report, media, scheme, dark):
    tab.emulate_media(media=media, color_scheme=scheme)
    tab.goto(report)
    for selector, paint in [("p, td, a, dt, .badge, math", "color"), ("svg text", "fill")]:
        paper, contrasts = tab.evaluate(CONTRAST, [selector, paint])
        assert min(contrasts) >= 4.5
        assert (paper < 0.5) == dark


def test_a_suite_of_2000_claims_stays_light_and_unfolds(tab, tmp_path):
    suite = [agreement(name=f"claim {i}") for i in range(1999)]
    path = write_report(tmp_path, [*suite, wrong()])
    assert path.stat().st_size < 5_000_000
    tab.goto(path.as_uri())
    assert tab.locator(".claim svg").count() == 2000
    assert tab.locator("details[open] summary").all_inner_texts() == ["disagrees off_by_one(d=6)"]
    tab.click("a[href='#claim-2000']")
    assert tab.locator("#claim-2000 svg").is_visible()


def test_folded_parts_are_printed(tab, report):
    tab.goto(report)
    tab.eval_on_selector_all("details", "all => all.forEach(details => details.open = false)")
    shown = "all => all.map(part => part.checkVisibility())"
    assert not any(tab.eval_on_selector_all("details .body", shown))
    tab.emulate_media(media="print")
    assert all(tab.eval_on_selector_all("details .body", shown))
