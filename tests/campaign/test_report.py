"""The page, in a real browser."""

import os
import shutil

import pytest
from helpers import function_campaign
from selenium import webdriver

import osseo

pytestmark = pytest.mark.skipif(
    not shutil.which("chromedriver"), reason="no Chromium (Debian: chromium chromium-driver)"
)


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    flags = [
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
    ]
    if os.geteuid() == 0:
        flags.append("no-sandbox")
    for flag in flags:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """Return a function that opens a lone copy of a page, checks what holds for all, and returns its sections."""

    def open_page(folder):
        browser.get(shutil.copy(folder / "report.html", tmp_path / "copy.html").as_uri())
        assert browser.execute_script("return [...document.images].every(image => image.naturalWidth > 200)")
        assert browser.execute_script(
            "return [...document.querySelectorAll('nav a')].every(a => document.querySelector(a.hash))"
        )
        assert (
            browser.execute_script("return performance.getEntriesByType('resource').length + document.scripts.length")
            == 0
        )
        for width in (500, 1300):
            browser.set_window_size(width, 900)
            assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        assert browser.get_log("browser") == []
        for file in browser.find_elements("css selector", ".file"):
            assert (folder / file.text).exists()
        sections = browser.find_elements("tag name", "section")
        return {section.find_element("tag name", "h2").text: section.text for section in sections}

    return open_page


def test_a_campaigns_page_opens_with_the_answer(show, browser, jaw):
    sections = show(jaw)
    assert next(iter(sections)) == "The answer"
    for words in ("10 done, 0 failed", "mesh error %", "test MAPE %", "What drives each output", "not clinical advice"):
        assert words in " ".join(sections["The answer"].split())
    assert "The worst case" in sections["Mesh and stress"]
    assert "not clinical advice" in sections["Screening"]
    assert ", gmsh " in sections["Methods and versions"]
    assert len(browser.find_elements("tag name", "img")) == len(list(jaw.glob("figures/*.pdf"))) == 13


def test_the_listed_campaign_file_repeats_the_run(show, browser, jaw, here):
    show(jaw)
    (here / "again.toml").write_text(browser.find_element("tag name", "pre").text)
    assert osseo.dry_run("again.toml", jaw).to_do == 0


def test_failures_show_first_and_users_text_stays_text(show, here):
    body = "if x > 0.8: raise ValueError('<script>alert(1)<' + '/script>')\nreturn {'a<b>c & $x^$': x + y}"
    file = function_campaign(here, body, more='[surrogate]\nmodels = ["ridge"]\nrepeats = 1')
    assert not osseo.run(file, here / "<i>out", quiet=True).ok
    answer = show(here / "<i>out")["The answer"]
    assert "Some solves failed" in answer
    assert "<script>alert(1)</script>" in answer
    assert "a<b>c & $x^$" in answer


def test_the_hip_paper_from_its_one_command(show, here):
    file, _ = osseo.init("paper-hip-stem")
    file.write_text(file.read_text().replace("[surrogate.trend]", "[surrogate]\nrepeats = 1\n[surrogate.trend]"))
    assert osseo.run(file, here / "out", quiet=True).ok
    text = show(here / "out")["Regressors on random splits"]
    assert "mean 19.62 28.03 39.87 64.60 64.60 39.50" in text
    assert "sum 0 10 10 0 0 6" in text
    assert "decision-tree has the least error, and ridge the best trend" in text
