"""The reports as Chromium shows them."""

import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from nearkin import read_table

HOSTILE = ["<script>alert(1)</script>", "A&B", "$x_$", "\"'><img src=x>", "{{ 7*7 }}", "租金"]
PHONE, A4_TEXT = 360, 688  # CSS pixels


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("Needs chromium on PATH.")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def opened(browser, nearkin, tmp_path):
    """Makes a report and opens it. It must ask for nothing, log nothing, and fit a phone and a sheet."""
    page, path = browser.new_page(viewport={"width": PHONE, "height": 700}, offline=True), tmp_path / "r.html"
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda message: complaints.append(str(message)))

    def show(*arguments):
        outcome = nearkin(*arguments, "--report", path)
        assert outcome.status == 0, outcome.err
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE
        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4_TEXT, "height": 1000})
        assert page.evaluate("document.documentElement.scrollWidth") == A4_TEXT
        assert (requests, complaints) == ([path.as_uri()], [])
        assert page.locator("h1").is_visible() and page.locator("script, a, iframe").count() == 0
        return page

    yield show
    page.close()


@pytest.fixture
def hostile(tmp_path):
    """Each text is a column's name and a class. The first is also the target, and part of the file's name."""
    random = np.random.default_rng(0)
    codes = np.arange(120) % len(HOSTILE)
    columns = {name: (codes == at) + random.normal(0, 0.2, 120) for at, name in enumerate(HOSTILE) if at}
    columns[HOSTILE[0]] = np.array(HOSTILE)[np.where(np.arange(120) < 12, codes[::-1], codes)]
    pl.DataFrame(columns).write_csv(path := tmp_path / "<b>A&B '$x_$'.csv")
    return path


@pytest.mark.parametrize(
    "arguments",
    [["evaluate"], ["explain"], ["explain", "--model", "tree"], ["outliers", "--top", 25], ["tree"]],
    ids=str,
)
def test_users_text_stays_text(opened, hostile, arguments):
    command, *options = arguments
    page = opened(command, hostile, *[hostile] * (command == "explain"), "--target", HOSTILE[0], *options)
    text = page.locator("body").inner_text()
    assert [each for each in (*HOSTILE, hostile.name) if each not in text] == []
    assert page.locator("img").count() == 0
    if command in ("evaluate", "tree"):
        drawn = page.locator(".tree svg").text_content()
        assert [each for each in HOSTILE if each not in drawn] == []


def test_charts_of_a_quantity(opened, hostile):
    page = opened("evaluate", hostile, "--target", "$x_$")
    charts = page.locator("svg").all()
    assert len(charts) == 4 and all(chart.bounding_box()["height"] > 60 for chart in charts)
    assert "predicted $x_$" in charts[0].text_content()


@pytest.mark.parametrize("command", ["evaluate", "explain", "outliers", "tree"])
def test_long_names_and_many_classes_fit(opened, tmp_path, command):
    random = np.random.default_rng(0)
    cells = {f"{'W' * 22}{at}": random.choice(["W" * 24, "M" * 200], 200) for at in range(9)}
    cells["W" * 300] = [f"{'W' * 20}{n % 20}" for n in range(200)]
    pl.DataFrame(cells).write_csv(path := tmp_path / f"{'W' * 100}.csv")
    opened(
        command, path, *{"explain": [path], "outliers": ["--top", 2]}.get(command, []), "--target", "W" * 300
    )


@pytest.mark.parametrize("command", ["evaluate", "explain", "outliers"])
def test_bitmaps_are_images(opened, tmp_path, command):
    read_table("sample:digits")[:2].write_csv(new := tmp_path / "new.csv")
    knn = ["--model", "knn", "--scale", "none", "-k", 3]
    options = {"evaluate": [*knn, "--holdout", 0.5], "explain": [new, *knn], "outliers": ["--top", 2]}
    page = opened(command, "sample:digits", *options[command])
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 8 and set(widths) == {8}
