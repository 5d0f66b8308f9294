"""The page as Chromium shows it: wide, on a phone, and printed."""

import re
import shutil
import subprocess

import pytest

from benchmarks.simulated_study import grid, simulate
from gaitray.report import write_report

pytestmark = [
    pytest.mark.xdist_group("browser"),
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed"),
]


@pytest.fixture(scope="module")
def open_page():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def opened(results, width=1280):
            page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
            page.goto((results.folder / "report.html").as_uri())
            return page

        yield opened


def section(page, title):
    return page.locator("section").filter(has=page.get_by_role("heading", name=title, level=2))


def rows(place):
    return place.locator("table").first.evaluate(
        "t => [...t.rows].map(r => [...r.cells].map(c => c.innerText.replace(/\\s+/g, ' ').trim()))"
    )


def test_the_first_screen_tells_each_backbones_own_story(open_page, tmp_path, no_figures):
    scores = {
        "knn": {"clean": 0.9, "head": 0.6, "lc": 0.9, "restored": 0.9},
        "cnn": {"clean": 0.8, "head": 0.8, "lc": 0.7, "restored": 0.5},
        "coin": dict.fromkeys(["clean", "head", "lc", "restored"], 0.5),
    }
    cells = grid(["gender"], scores, ["head", "lc"], ["none", "specific"])
    results = simulate(
        tmp_path, cells, accuracy=lambda c: scores[c[1]][c[3] if c.mode == "none" else "restored"]
    )
    write_report(results)
    page = open_page(results)
    header, knn, cnn, coin = rows(page.locator("#overview"))
    assert header[2:] == ["clean images", "worst occlusion", "does restoring help?"]
    clean = results.cells.query("occlusion == 'clean'")["balanced_accuracy"]
    assert [row[2].split()[0] for row in (knn, cnn, coin)] == [f"{v:.1%}" for v in clean]
    assert re.match(r"head -(29|30)\.\d .* significant for new cohorts", knn[3])
    assert re.match(r"helps in 1 of 2 most: head \+(29|30)\.\d, specific gan signif", knn[4])
    assert re.match(r"lc -(9|10)\.\d .* significant for", cnn[3])
    assert re.match(r"hurts in 2 of 2 most: head -(29|30)\.\d", cnn[4])
    assert all(entry.endswith("not significant") for entry in coin[2:])
    assert "Significant means p ≤ 0.05" in page.locator("#significant").inner_text()
    assert re.search("at chance.*: coin for gender [^,]*$", page.locator("#warnings").inner_text())
    assert page.locator("#warnings").bounding_box()["y"] < 700


def test_every_warning_is_visible_and_the_first_few_are_at_the_top(open_page, full):
    page = open_page(full[0])
    assert all(page.get_by_text(gap).first.is_visible() for gap in full[0].record.gaps)
    top = page.locator("#warnings").inner_text()
    assert top.count("is empty") == 3 and "3 more" in top
    assert "still improving at the last step for the gan restorer (1 of 1 model)." in top
    assert section(page, "Training").get_by_alt_text("Training curves").is_visible()


def test_the_search_and_the_leaky_split(open_page, full):
    page = open_page(full[0])
    search = section(page, "Hyperparameter search")
    assert search.locator("img").first.evaluate("image => image.naturalWidth") > 500
    assert search.get_by_role("cell", name="cnn vs cnn-default").is_visible()
    leaky = section(page, "Splitting by image")
    assert "never tested" in leaky.inner_text()
    assert [float(row[-1]) for row in rows(leaky)[1:]] == pytest.approx([10, 10], abs=0.5)
    assert "leaky" not in page.locator("#overview").inner_text()


def test_identification_has_methods_in_rows_and_probes_in_columns(open_page, identity):
    page = open_page(identity[0])
    header, _, body, fusion = rows(section(page, "Accuracy"))
    assert header == ["backbone", "occlusion", "nm", "bg"]
    assert [[entry.split()[0] for entry in row] for row in (body, fusion)] == [
        ["body", "clean", "55.0", "60.0"],
        ["all", "clean", "85.0", "90.0"],
    ]
    views = section(page, "Identification")
    assert ["all", "nm", "bg", "missing", "90.0", "90.0"] in rows(views)
    assert "95% interval for this cohort" in section(page, "Accuracy").inner_text()
    assert "for new cohorts" not in page.locator("#overview table").inner_text()


def test_an_unfinished_study_says_so_at_the_top(open_page, tmp_path, no_figures):
    cells = grid(["gender"], ["knn", "cnn"], ["head"])
    states = {cells[1]: ("failed", 0), cells[2]: ("waiting", 1), cells[3]: ("waiting", 0)}
    write_report(results := simulate(tmp_path, cells, states=states, repeats=2))
    page = open_page(results)
    assert "1 failed and 2 waiting of 4 cells" in page.locator("#warnings").inner_text()
    header, _, cnn = rows(page.locator("#overview"))
    assert "worst occlusion" not in header and cnn[2].endswith("so far")
    assert rows(section(page, "Unfinished cells"))[1][1:] == ["failed", "out of memory"]


def test_a_folded_table_opens_on_a_click(open_page, full):
    page = open_page(full[0])
    table = page.locator("details:has-text('Occluded against clean: gender') + div table")
    assert not table.is_visible()
    page.get_by_text("Occluded against clean: gender", exact=True).click()
    assert table.is_visible()


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_printing_keeps_every_p_value_and_cuts_no_table(open_page, full, tmp_path):
    page = open_page(full[0], width=688)  # A4 within the page's margins
    page.pdf(path=tmp_path / "page.pdf", format="A4")
    printed = subprocess.check_output(["pdftotext", tmp_path / "page.pdf", "-"], text=True)
    assert printed.count("<0.001") == page.content().count("&lt;0.001") > 50
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == 688


@pytest.mark.parametrize("study", ["full", "identity"])
def test_on_a_phone_nothing_is_hidden_without_a_sign(open_page, study, request):
    page = open_page(request.getfixturevalue(study)[0], width=390)
    page.evaluate("document.querySelectorAll('details').forEach(found => found.open = true)")
    page.screenshot()  # waits for a frame
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    boxes = page.locator(".scroll").evaluate_all(
        """all => all.map(box => [
            box.scrollWidth > box.clientWidth, getComputedStyle(box, '::before').height != '0px'
        ])"""
    )
    assert boxes[0] == [False, False] and [True, True] in boxes
    assert all(cut == hinted for cut, hinted in boxes)
    # The figures have 170 dots an inch, so their 8-point labels are at least 10 pixels high.
    scales = page.locator("img").evaluate_all("all => all.map(i => i.width / i.naturalWidth)")
    assert min(scales) * 170 * 8 / 72 >= 10
