"""The report in a real browser, with names that would be markup if they were not kept as text."""

import shutil

import pytest
from toys import one_stage

import abm_fair
from abm_fair.reporting import explorer

AWKWARD = "</script><img src=x onerror=alert(1)> $1 & $2"


@pytest.fixture(scope="module")
def results():
    settings = one_stage(0, 40, {"big": {"risk": 9}, "small": {"risk": 4}}, staff=2) | {
        "label": AWKWARD,
        "districts": {AWKWARD: {"incidents_per_day": 1}, "_South": {"incidents_per_day": 1.5}},
    }
    return abm_fair.compare("pipeline", ["oldest-first", "risk-first"], settings=settings, reps=2)


@pytest.fixture(scope="module")
def page(results, tmp_path_factory):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    results.save(folder := tmp_path_factory.mktemp("report"))
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.troubles = []
        for kind in ("pageerror", "dialog"):
            page.on(kind, lambda trouble: page.troubles.append(trouble))
        page.on(
            "request", lambda r: r.url.startswith(("file:", "data:")) or page.troubles.append(r)
        )
        page.goto((folder / "report.html").as_uri())
        yield page


def test_the_page_stands_alone_and_keeps_text_as_text(page):
    assert AWKWARD in page.inner_text(".subtitle")
    widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert len(widths) == page.locator("figure").count()
    assert min(widths) > 0
    assert page.troubles == []


def test_filtering_and_picking_a_person_shows_both_timelines(page, results):
    page.select_option("[data-filter=district]", label=AWKWARD)
    page.select_option("[data-filter=outcome]", label="loses under risk-first")
    losers = results.individuals.query("rep == 0 and verdict == 'loses' and district == @AWKWARD")
    options = page.locator("#explorer-people option")
    assert sorted(options.all_text_contents()) == sorted(losers.agent)
    options.last.click()
    name = options.last.text_content()
    assert page.text_content("#explorer-person h3") == name
    assert page.locator("#explorer-person td:nth-child(2)").count() == len(results.trajectory(name))
    assert "service started" in page.locator("#explorer-person .parting").first.inner_text()
    assert page.troubles == []


def test_a_folded_table_opens(page):
    page.click("summary:text('Settings')")
    assert page.locator("td:text-is('stages.service.staff')").is_visible()


def test_a_large_run_embeds_a_stated_sample(results, monkeypatch):
    monkeypatch.setattr(explorer, "MOST_EVENTS", 100)
    data = results.page().explorer()
    assert (
        50 < sum(len(events) for person in data["people"] for events in person["timelines"]) <= 100
    )
    assert data["note"].startswith(f"A random sample of {len(data['people'])} of the ")


def test_a_notebook_gets_the_report_and_its_links_stay_in_the_frame(page, results, tmp_path):
    (notebook := tmp_path / "notebook.html").write_text(results._repr_html_(), encoding="utf-8")
    (cell := page.context.browser.new_page()).goto(notebook.as_uri())
    report = cell.frames[1]
    report.click("nav >> text=Over time")
    report.wait_for_url("about:srcdoc#section-3")
    assert report.inner_text("h1") == "Pipeline: risk-first against oldest-first"
