"""The manual's examples run, and its reference is complete."""

import ast
import inspect
import json
import re

import numpy as np
import pandas as pd
import pytest
import typer

import gaitray
from gaitray.cli import app
from gaitray.data.generated import generate
from gaitray.images import write_png
from gaitray.protocols.galleries import GalleryProtocol
from gaitray.results.tables import Results
from gaitray.spec.document import Document
from gaitray.spec.editor import editor_schema
from gaitray.spec.schema import SearchRequest, Section, StudyFile
from gaitray.spec.study import read_study
from tests.helpers import ROOT, balanced_accuracy, manual_code, perform, planned

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S)


def options(command):
    return {name for one in COMMANDS[command].params for name in one.opts if name[0] == "-"}


def keys(section):
    for name, field in section.model_fields.items():
        nested = isinstance(field.annotation, type) and issubclass(field.annotation, Section)
        yield from (f"{name}.{inner}" for inner in keys(field.annotation)) if nested else [name]


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_example_of_ones_own_backbone(tmp_path):
    [code], [study] = (blocks(ROOT / "docs/extending.md", kind) for kind in ("python", "yaml"))
    assert len(code.splitlines()) < 30
    (tmp_path / "mine.py").write_text(code)
    (tmp_path / "study.yaml").write_text(study)
    results, _ = perform(tmp_path / "study.yaml")
    assert balanced_accuracy(results.predictions.query("backbone == 'perceptron'")) > 0.55


@pytest.mark.parametrize(
    "text", [b for page in PAGES if page.stem != "extending" for b in blocks(page, "yaml")]
)
def test_each_example_of_a_study_is_valid(text, tmp_path):
    (path := tmp_path / "example.yaml").write_text(text)
    if text.startswith("train_subjects"):
        assert Document(path).parse(GalleryProtocol, Document(path).content).across_views
        return
    if text.startswith("learning_rate"):
        text = "backbones: [cnn: {search: {space: example.yaml}}]\n"
    required = {
        "data": "{path: generated}",
        "tasks": "[gender]",
        "backbones": "[knn]",
        "occlusions": "[head]",
    }
    text += "".join(
        f"{k}: {v}\n" for k, v in required.items() if not re.search(f"^{k}:", text, re.M)
    )
    (tmp_path / "study.yaml").write_text(text)
    for name in re.findall(r"\w+\.png", text):
        (tmp_path / name).write_bytes((ROOT / "docs/report.png").read_bytes())
    assert read_study(tmp_path / "study.yaml").backbones


def test_the_example_of_loading_data(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for number, image in enumerate(generate(64, subjects=6).images[:8]):
        view = "072" if number % 2 else "090"
        write_png(tmp_path / f"casia-b-gei/{1 + number // 2:03}/nm-01/{view}.png", image)
    pd.DataFrame({"ID": [1, 2, 3, 4], "Sex": list("MFMM")}).to_excel("subjects.xlsx", index=False)
    exec(manual_code("data.md"), {})
    assert "female 1/1, male 3/3" in capsys.readouterr().out


def test_the_example_of_a_test():
    rng, subject = np.random.default_rng(0), np.arange(60)
    fold = np.stack([rng.permutation(subject) % 3 for _ in range(4)])
    given = {"subject": subject, "label": subject % 2, "fold": fold}
    rows = {name: np.broadcast_to(values, fold.shape).ravel() for name, values in given.items()}
    table = pd.DataFrame(rows).assign(repeat=np.arange(4).repeat(60), sample=rows["subject"])
    a, b = np.ones(fold.shape, bool), np.broadcast_to(subject < 30, fold.shape)
    first, second = (table.assign(correct=side.ravel()) for side in (a, b))
    names = given | {"a": a, "b": b, "first": first, "second": second}
    exec(manual_code("statistics.md"), names)
    assert names["result"].estimate == pytest.approx(0.5)


def test_the_tutorials_studies_have_the_cells_that_it_names(tmp_path):
    page = ROOT / "docs/tutorial.md"
    walks, tuning = blocks(page, "yaml")
    generated = "data: {path: generated, generated: {subjects: 24}}"
    (study := tmp_path / "study.yaml").write_text(re.sub("data: .*", generated, walks))
    assert f"Here there are {len(planned(study)[1].record.cells)}:" in page.read_text()
    study.write_text(tuning)
    assert {cell.backbone for cell in planned(study)[1].record.grid} == {"cnn", "cnn-default"}


def test_the_study_of_the_python_reference_is_valid():
    [_, assignment, *_] = ast.parse(manual_code("python.md")).body
    assert read_study(ast.literal_eval(assignment.value)).occlusions.keys() == {"head"}


@pytest.mark.parametrize("name", gaitray.__all__)
def test_the_python_reference_has_each_public_name_with_its_signature(name):
    expected = f"`gaitray.{name}`"
    if inspect.isfunction(found := getattr(gaitray, name)):
        given = inspect.signature(found).parameters.values()
        bare = inspect.Signature([one.replace(annotation=one.empty) for one in given])
        expected = f"`gaitray.{name}{bare}`"
    assert expected in (ROOT / "docs/python.md").read_text()


def test_the_python_reference_has_each_table_of_results():
    page = (ROOT / "docs/python.md").read_text()
    for name in vars(Results):
        assert name.startswith("_") or re.search(rf"^\| [^|]*`{name}`", page, re.M), name


def test_every_key_is_documented():
    page = (ROOT / "docs/study-file.md").read_text()
    for key in keys(StudyFile):
        assert f"| `{key}` |" in page
    for key in keys(SearchRequest):
        assert f"`{key}`" in page


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_is_documented_with_its_options(command):
    page = (ROOT / "docs/study-file.md").read_text()
    [row] = re.findall(rf"^\| `{command}[ `].*", page, re.M)
    assert set(re.findall("`(--[a-z-]+)`", row)) == options(command)


def test_each_example_of_a_command_has_only_options_that_exist():
    text = "\n".join(page.read_text() for page in PAGES)
    examples = re.findall(r"(?:^|`)gaitray ([a-z]+) ([^`#\n]*)", text, re.M)
    examples = [(command, rest) for command, rest in examples if " --" in f" {rest}"]
    assert examples
    for command, rest in examples:
        assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= options(command), (command, rest)


def test_the_schema_for_editors_is_current_and_accepts_the_shipped_studies():
    """To renew it: python -m gaitray.spec.editor > docs/study.schema.json"""
    import jsonschema
    import yaml

    schema = json.loads((ROOT / "docs/study.schema.json").read_text())
    assert schema == editor_schema()
    for path in (ROOT / "studies").glob("*.yaml"):
        study = yaml.safe_load(path.read_text())
        jsonschema.validate(study, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(study | {"backbones": [{"cnn": {"epoch": 3}}]}, schema)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_index_lists_every_page():
    index = (ROOT / "docs/README.md").read_text()
    for page in (ROOT / "docs").glob("*.md"):
        assert page.name == "README.md" or f"]({page.name}" in index
