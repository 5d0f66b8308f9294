"""The page, tables and figures as files."""

import html
import re
import shutil
import string
import subprocess

import matplotlib
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.simulated_study import OCCLUSIONS, grid, simulate
from gaitray.report import figures, latex, write_report
from gaitray.report.content import Figure

HOSTILE = [
    "<script>alert(1)</script>",
    "=1+1",
    r"_a % & # $\frac{$ ~^",
    "../../up",
    "[é] ß 步 {a.x}",
]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    tasks, regions = HOSTILE[3:4], dict(zip(HOSTILE, OCCLUSIONS.values(), strict=False))
    results = simulate(
        tmp_path_factory.mktemp("hostile") / "out",
        grid(tasks, HOSTILE[:3], regions, ["none", "specific"], HOSTILE[2:3]),
        classes={tasks[0]: HOSTILE},
        occlusions=regions,
        repeats=2,
        name=HOSTILE[0],
        note=HOSTILE[2],
    )
    with pytest.warns(UserWarning, match="missing from font"):
        return results, write_report(results)


def test_the_page_is_self_contained(full):
    page = (full[0].folder / "report.html").read_text(encoding="utf-8")
    links = re.findall('(?:src|href)="(.{5})', page)
    assert set(links) == {"data:", "#sect"}
    assert links.count("data:") == len(list(full[0].folder.glob("figures/*.png"))) == 6
    assert "Given the mask of the hidden region: linear." in page


def test_every_table_says_that_the_data_are_generated(full):
    results, summary = full
    files = [path for path in results.folder.glob("tables/[!.]*") if path.stem != "all"]
    assert len(files) > 40
    for text in [summary, *(path.read_text(encoding="utf-8") for path in files)]:
        assert "The data are generated" in text
        assert "Trained only briefly." in text
    assert results.cells["generated"].all() and results.comparisons["generated"].all()


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_figures_carry_the_caveat_and_their_labels_as_text(hostile):
    figures = list(hostile[0].folder.glob("figures/*.pdf"))
    assert len(figures) == 2
    for path in figures:
        text = " ".join(subprocess.check_output(["pdftotext", path, "-"], text=True).split())
        assert "The data are generated" in text
        assert text.count(r"$\frac{$") > 1


def test_a_figure_ignores_the_users_style_and_embeds_its_font_once():
    figure = Figure("Differences", (2, 1), lambda canvas: canvas.add_subplot())
    files = figures.render(figure, "")
    with matplotlib.rc_context({"savefig.bbox": "tight", "figure.facecolor": "black"}):
        assert figures.render(figure, "") == files
    assert files["pdf"].count(b"/FontFile2") == 1


def test_hostile_labels_stay_text(hostile):
    results, _ = hostile
    page = (results.folder / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert all(label in html.unescape(page) for label in HOSTILE)
    assert set(results.cells["occlusion"]) == {"clean", *HOSTILE}
    for path in results.folder.rglob("*.csv"):
        entries = pd.read_csv(path, header=None, dtype=str).stack().dropna()
        assert not entries.str.match("[=@]").any()
    assert list(results.folder.parent.iterdir()) == [results.folder]
    assert all(re.fullmatch(r"[a-z0-9-]+\.\w{3}", p.name) for p in results.folder.glob("*/[!.]*"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("study", ["full", "identity", "hostile"])
def test_the_latex_compiles(study, request, tmp_path):
    tables = request.getfixturevalue(study)[0].folder / "tables"
    command = [
        "pdflatex",
        "-halt-on-error",
        "-draftmode",
        f"-output-directory={tmp_path}",
        "all.tex",
    ]
    done = subprocess.run(command, cwd=tables, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-1000:]


@given(st.text() | st.text(string.punctuation + "\n"))
def test_escaped_text_holds_no_command_of_its_own(text):
    ours = r"\\[&%$#_{}]|\\text[a-z]+\{\}|\{[][*`]?\}|\\ifdefined\\Umathcode .\\else |\\fi"
    assert not set(re.sub(ours, "", latex.escape(text))) & set("\\{}&%$#_^~\n")


def test_quotes_open_and_close_in_latex():
    assert latex.escape("class 'adult' isn't '90s") == "class {`}adult' isn't '90s"


def test_files_of_an_earlier_grid_are_removed(full, identity, tmp_path):
    shutil.copytree(full[0].folder, tmp_path, dirs_exist_ok=True)
    shutil.copy(identity[0].folder / "identification.csv", tmp_path)
    (tmp_path / "candidates.csv").unlink()
    write_report(simulate(tmp_path, grid(["age"], ["knn"]), repeats=2))
    assert not (tmp_path / "identification.csv").exists()
    assert {path.stem for path in tmp_path.glob("*/[!.]*")} == {
        "all",
        "balanced-accuracy-age",
        "each-class-on-clean-images-age",
        "data-versions-and-hardware",
    }


def test_labels_that_differ_only_in_symbols_get_files_of_their_own(tmp_path):
    classes = dict.fromkeys(["a/b", "A?B"], ("x", "y"))
    write_report(simulate(tmp_path, grid(classes, ["knn"]), classes=classes, repeats=2))
    assert len(list(tmp_path.glob("tables/balanced-accuracy-a-b*.csv"))) == 2
