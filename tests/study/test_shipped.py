"""A shrunken copy of every shipped study runs to its report."""

import pytest
import yaml

from gaitray import shipped
from gaitray.report import write_report
from gaitray.spec.study import read_study
from tests.helpers import gaitray, perform, write_geis

WALKS = ["nm-01", "nm-05", "bg-01", "bg-02", "cl-01"]
TINY = {
    "cnn": {"epochs": 1, "width": 2, "augmented_copies": 0},
    "resnet18": {"epochs": 1, "augmented_copies": 0},
    "gaitbase": {"steps": 1, "width": 2, "batch_size": 4, "walks": 2, "frames": 2},
    "best": {"steps": 1, "width": 2},
    "forest": {"trees": 2},
    "gan": {"epochs": None, "steps": 1, "width": 2, "size": 32},
    "densenet-fusion": {
        "epochs": 1,
        "size": 32,
        "trunk": "densenet121",
        "weights": "w.safetensors",
    },
}


def shrunk(entries):
    named = [
        (entry, {}) if isinstance(entry, str) else next(iter(entry.items())) for entry in entries
    ]
    return [{kind: settings | TINY.get(kind, {})} for kind, settings in named]


@pytest.mark.parametrize("name", shipped.names(shipped.STUDIES))
def test_it_runs(name, tmp_path):
    original = read_study(name)
    study = yaml.safe_load(original.document.source)
    table = write_geis(tmp_path / "data", subjects=12).groupby("subject").head(5)
    table = table.assign(
        sequence=WALKS * 12, condition=[walk[:2] for walk in WALKS] * 12, view="090"
    )
    table["age"] = table["age"].map({"child": 9, "adult": 30, "senior": 70})
    table.to_csv(tmp_path / "data/manifest.csv", index=False)
    study["data"] = {"path": "data", "size": 32, "where": study["data"].get("where", {})}
    if original.reads_frames:  # on generated walkers, under a protocol for their walks' names
        study["data"] = {"path": "generated", "size": 32, "generated": {"subjects": 12}}
        galleries = [{"name": "g", "walks": "walk-1", "probes": {"p": "walk-2"}}]
        protocol = {"train_subjects": 6, "galleries": galleries}
        (tmp_path / "mine.yaml").write_text(yaml.safe_dump(protocol))
        study["validation"] = {"protocol": "mine.yaml"}
    study["backbones"] = shrunk(study["backbones"])
    study["validation"] |= {"repeats": 1, "seeds": 1}
    if "train" in study["validation"]:
        people = table.drop_duplicates("subject")
        for again, ids in people["subject"].groupby(people.duplicated(["age", "gender"])):
            side = "test" if again else "train"
            (path := tmp_path / study["validation"][side]).parent.mkdir(exist_ok=True)
            path.write_text("\n".join(ids))
    else:
        study["validation"]["folds"] = 2
    if "restoration" in study:
        study["occlusions"] = study["occlusions"] if original.reads_frames else ["topB"]
        study["restoration"]["methods"] = shrunk(study["restoration"]["methods"])
    if study["tasks"] == ["identity"]:
        import timm
        from safetensors.torch import save_file

        save_file(timm.create_model("densenet121").state_dict(), tmp_path / "w.safetensors")
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    results, _ = perform(tmp_path / "study.yaml")
    assert write_report(results).startswith(name)
    assert (
        set(results.cells["state"]) == {"done"}
        and results.cells.filter(["accuracy", "mae"]).notna().any(axis=1).all()
    )
    assert set(results.cells["backbone"]) == set(original.backbones)


def test_init_copies_a_study_and_never_overwrites(tmp_path):
    gaitray("init", "casia-b", cwd=tmp_path)
    assert read_study(tmp_path / "casia-b.yaml").name == "casia-b"
    assert "exists already" in gaitray("init", "casia-b", cwd=tmp_path, status=2)
    assert "Did you mean 'demo'" in gaitray("init", "deom", cwd=tmp_path, status=2)


def test_a_study_and_a_protocol_of_one_name_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study, protocol = shipped.copy("casia-c")
    assert shipped.locate("casia-c", shipped.PROTOCOLS, "protocol") == protocol != study
    protocol.unlink()
    assert shipped.locate("casia-c", shipped.PROTOCOLS, "protocol").parent == shipped.PROTOCOLS
    assert shipped.copy("casia-c") == [protocol]
