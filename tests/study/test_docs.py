"""The manual's examples run, and its reference is complete."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from gaitray.data.generated import generate
from gaitray.images import write_png
from gaitray.protocols.galleries import GalleryProtocol
from gaitray.spec.document import Document
from gaitray.spec.editor import editor_schema
from gaitray.spec.schema import Section, StudyFile
from gaitray.spec.study import read_study
from tests.helpers import ROOT, balanced_accuracy, manual_code, perform

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(), re.S)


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


def test_every_key_is_documented():
    page = (ROOT / "docs/study-file.md").read_text()
    for name, field in StudyFile.model_fields.items():
        nested = isinstance(field.annotation, type) and issubclass(field.annotation, Section)
        for key in (
            [f"{name}.{inner}" for inner in field.annotation.model_fields] if nested else [name]
        ):
            assert f"| `{key}` |" in page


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
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()
