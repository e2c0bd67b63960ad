"""The HTML page, in a real browser."""

import base64
import re

from lab.program import muster
from reports.records import HOSTILE, add_history, culprit_of, page_of, renamed, simulate, simulated

FITS = "document.documentElement.scrollWidth <= document.documentElement.clientWidth"


def tab_to(browser, selector):
    for _ in range(100):
        browser.press("Tab")
        if browser.value(f"document.activeElement.matches('{selector}')"):
            return
    raise AssertionError(f"the keyboard does not reach {selector}")


def test_a_fault_shows_in_every_section_without_colour_or_script(browser, tmp_path):
    record = simulated(tmp_path, "link")
    culprit = culprit_of(record)
    add_history(record)
    record["nodes"][3]["fingerprint"]["os"]["kernel"] = "5.4.0-old"
    page = page_of(record, tmp_path)

    browser.open(page, scripts=False)
    assert browser.texts("h1") == ["Not ready"]
    assert browser.texts("h2") == ["Findings", "Nodes", "Pair bandwidth", "Rates", "Bandwidth curve", "Drift", "Trends"]
    assert browser.texts(".finding.fail .place") == [culprit]
    assert browser.texts(".grid tr:has(td.fail) .hosts") == [culprit]
    assert browser.texts(".grid td.fail") == ["✕"]
    slow_pairs = browser.value("[...document.querySelectorAll('.heat td.heat3')].map(cell => cell.title)")
    assert slow_pairs and all(culprit in re.findall(r"n\d+", title) for title in slow_pairs)
    assert set(browser.texts(".heat td.heat3")) == {"▼"}
    assert f"{culprit} eth0" in browser.texts(".spreads td:has(.sign.fail) small")
    assert browser.texts("#drift .odd") == ["≠ 5.4.0-old"]
    assert browser.texts("#trends h3:has(.falls)") == [f"▼ {culprit} eth0 net.bandwidth send"]
    assert browser.texts("#nodes .data tbody tr") == [
        "new1 a job holds it never",
        "held1 a job holds it 2026-06-12 12:00 UTC 3 days",
    ]

    browser.open(page, width=360)
    assert browser.value(FITS)
    tab_to(browser, ".to-copy button")
    browser.press("Enter")
    assert browser.value("getSelection().toString()") == record["ready_hosts"]
    tab_to(browser, ".grid td.fail a")
    browser.press("Enter")
    assert browser.texts(".finding:target .place") == [culprit]
    assert browser.complaints() == []

    browser.open(page, width=700)
    browser.call("Emulation.setEmulatedMedia", media="print")
    assert browser.texts("nav, button") == []
    assert browser.value(FITS)
    assert base64.b64decode(browser.call("Page.printToPDF")["data"]).startswith(b"%PDF")


def test_a_healthy_run_and_a_launch(browser, tmp_path):
    browser.open(page_of(simulated(tmp_path, "healthy"), tmp_path))
    assert browser.texts("h1") == ["Ready"]
    assert browser.texts("main .fail, main td.heat3") == []

    (tmp_path / "train.py").touch()
    line = ["python3", "-m", "paddle.distributed.launch", "--nproc_per_node", "2", str(tmp_path / "train.py")]
    muster("check", "--only", "launch.plan", "--format", "html", "--output", tmp_path / "launch.html", "--", *line)
    browser.open(tmp_path / "launch.html")
    assert len(browser.texts("#launch tbody tr")) == 2
    assert browser.complaints() == []


def test_names_stay_text_and_the_policy_stops_the_rest(browser, tmp_path):
    record = simulated(tmp_path, "link", "--only", "net")
    add_history(record)
    browser.open(page_of(renamed(record, culprit_of(record), HOSTILE + "x" * 300), tmp_path), width=360)
    assert browser.texts(".finding .place")[0].startswith("\"'><img src=x onerror=alert(1)></script></style>]]>&amp;")
    assert browser.value("[document.images.length, document.scripts.length]") == [0, 1]
    assert browser.value(FITS)
    assert browser.complaints() == []

    browser.value("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert browser.value("window.ran") is None
    assert "Content Security Policy" in browser.complaints()[0]


def test_4096_nodes_make_a_small_page_in_which_one_is_found(browser, tmp_path):
    page = tmp_path / "large.html"
    simulate("--nodes", "4096", "--rails", "1", "--faults", "several", "--only", "net.bandwidth", "--html", page)
    assert page.stat().st_size < 300_000
    browser.open(page)
    assert browser.value("document.querySelectorAll('*').length") < 5000
    assert len(browser.texts(".grid tbody tr")) < 10

    culprits = browser.value("[...document.querySelectorAll('.node-map .fail title')].map(each => each.textContent)")
    assert len(culprits) == int(browser.texts(".tallies b")[1]) > 1
    tab_to(browser, ".search input")
    browser.call("Input.insertText", text=culprits[0].upper())
    assert browser.texts(".search output") == ["1 node matches"]
    assert len(browser.texts(".grid tbody tr")) == len(browser.texts(".grid tbody th .sign.fail")) == 1
    assert browser.complaints() == []
