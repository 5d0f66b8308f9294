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
from PIL import Image, ImageOps

from benchmarks.simulated_study import OCCLUSIONS, grid, simulate
from gaitray.report import figures, latex, write_report
from gaitray.report.content import Figure
from gaitray.results.folder import OutputFolder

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


def test_the_page_needs_no_other_file_and_links_to_each_even_in_an_export(full, tmp_path):
    source = shutil.copytree(full[0].folder, tmp_path / "run")
    (source / "figures/ann-lee.png").write_text("a picture of the user's own")
    OutputFolder(source).export(export := tmp_path / "export")
    page = (export / "report.html").read_text(encoding="utf-8")
    assert re.findall('src="(.{5})', page) == ["data:"] * len(list(export.glob("figures/*.png")))
    links = {export / link for link in re.findall('href="([^#"]+)"', page)}
    assert all(link.is_file() for link in links) and set(export.glob("*/[!.]*")) <= links
    assert not (export / "figures/ann-lee.png").exists()
    assert "Given the mask of the hidden region: linear." in page
    assert page.count("The data are generated") == page.count("Trained only briefly.") == 1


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
    assert files.files["pdf"].count(b"/FontFile2") == 1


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


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """More backbones than fit side by side, with long names."""
    names = [f"cnn[epochs={number},learning_rate=0.001]" for number in range(1, 12)]
    cells = grid(["age"], names, ["head"], ["none", "general"], train_on=["clean", "mixed"])
    results = simulate(tmp_path_factory.mktemp("wide"), cells, samples=120, repeats=2)
    return results, write_report(results)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("study", ["full", "identity", "hostile", "wide"])
def test_each_latex_table_has_a_label_and_fits_an_a4_page(study, request, tmp_path):
    tables = request.getfixturevalue(study)[0].folder / "tables"
    command = ["pdflatex", "-halt-on-error", f"-output-directory={tmp_path}", "all.tex"]
    for _ in range(2):  # longtable settles its widths in the first pass
        done = subprocess.run(command, cwd=tables, capture_output=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stdout[-1000:]
    assert not re.findall(rb".*(?:Overfull|too large|multiply defined).*", done.stdout)
    labels = set(re.findall(r"newlabel\{tab:([^}:]*)\}", (tmp_path / "all.aux").read_text()))
    assert labels == {path.stem for path in tables.glob("*.csv")}
    subprocess.run(["pdftoppm", "-r", "25.4", "-gray", "all.pdf", "page"], cwd=tmp_path, check=True)
    for page in tmp_path.glob("page*.pgm"):  # a pixel a millimetre, and margins of 25
        image = Image.open(page)
        left, _, right, _ = ImageOps.invert(image).getbbox()
        assert image.width in (210, 211) and left >= 24 and right <= 186, page.name
    text = subprocess.check_output(["pdftotext", tmp_path / "all.pdf", "-"], text=True)
    assert " ".join(text.split()).count("The data are generated") == 1


def test_a_table_in_parts_keeps_every_entry(wide):
    tables = wide[0].folder / "tables"
    tex = (tables / "balanced-accuracy-age.tex").read_text()
    assert tex.count(r"\caption") == tex.count("general gan") > 1
    scores = pd.read_csv(tables / "balanced-accuracy-age.csv").filter(regex=r"\]$")
    assert scores.shape == (4, 11) and all(f"{v:.1f}" in tex for v in scores.stack())


def test_figures_and_the_opening_table_keep_to_the_best_few_backbones(tmp_path):
    def study(count):
        cells = grid(["gender"], [str(50 + number) for number in range(count)], ["head"])
        sizes = {"samples": 200, "subjects": 20, "repeats": 2}
        results = simulate(
            tmp_path / str(count), cells, accuracy=lambda c: int(c[1]) / 100, **sizes
        )
        write_report(results)
        return results, {p.name: Image.open(p).size for p in results.folder.glob("figures/*.png")}

    (_, few), (results, many) = study(8), study(24)
    assert len(many) == 2 and all(many[n] == pytest.approx(few[n], rel=0.1) for n in many)
    glance = pd.read_csv(results.folder / "tables/at-a-glance.csv")
    assert glance["backbone"].tolist() == list(range(66, 74))
    assert results.verdicts["question"].str.startswith("worst").sum() == 24
    assert "Of 24 backbones" in (results.folder / "report.html").read_text(encoding="utf-8")


@given(st.text() | st.text(string.punctuation + "\n"))
def test_escaped_text_holds_no_command_of_its_own(text):
    ours = r"\\[&%$#_{}]|\\text[a-z]+\{\}|\{[][*`]?\}|\\ifdefined\\Umathcode .\\else |\\fi"
    assert not set(re.sub(ours, "", latex.escape(text))) & set("\\{}&%$#_^~\n")


def test_quotes_open_and_close_in_latex():
    assert latex.escape("class 'adult' isn't '90s") == "class {`}adult' isn't '90s"


def test_files_of_an_earlier_grid_are_removed(full, identity, tmp_path):
    shutil.copytree(full[0].folder, tmp_path, dirs_exist_ok=True)
    shutil.copy(identity[0].folder / "identification.csv", tmp_path)
    for name in ("candidates.csv", "models.csv", "curves.csv"):
        (tmp_path / name).unlink()
    write_report(simulate(tmp_path, grid(["age"], ["knn"]), repeats=2))
    assert not (tmp_path / "identification.csv").exists()
    assert {path.stem for path in tmp_path.glob("*/[!.]*")} == {
        "all",
        "at-a-glance",
        "balanced-accuracy-age",
        "each-class-on-clean-images-age",
        "data-versions-and-hardware",
    }


def test_labels_that_differ_only_in_symbols_get_files_of_their_own(tmp_path):
    classes = dict.fromkeys(["a/b", "A?B"], ("x", "y"))
    write_report(simulate(tmp_path, grid(classes, ["knn"]), classes=classes, repeats=2))
    assert len(list(tmp_path.glob("tables/balanced-accuracy-a-b*.csv"))) == 2
