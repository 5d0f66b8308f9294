import textwrap
from contextlib import nullcontext

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitray import InputError, shipped
from gaitray.spec.study import read_study
from tests.helpers import PLUGIN, planned, write_geis, write_study

BASE = "data: {path: generated}\ntasks: [gender]\n"


def read(folder, text):
    (folder / "study.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_study(folder / "study.yaml")


def test_three_keys_are_enough(tmp_path):
    study = read(tmp_path, BASE + "backbones: knn")
    assert (study.name, list(study.backbones), study.occlusions) == ("study", ["knn"], {})
    assert study.file.restoration.modes == ["none"]


def test_scalars_are_read_as_they_were_meant(tmp_path):
    study = read(
        tmp_path,
        "data: {path: x, where: {view: 036, bag: no}}\ntasks: gender\nocclusions:\n"
        "backbones:\n- cnn: {learning_rate: 1e-3, size: null, balance_classes: no}\n- knn:\n"
        "- forest: {max_depth: [3, none]}\n",
    )
    assert study.backbones["forest[max_depth=none]"].model.max_depth is None
    assert study.file.data.where == {"view": ["036"], "bag": ["no"]}
    cnn = study.backbones["cnn"].model
    assert (cnn.learning_rate, cnn.size, cnn.balance_classes) == (0.001, None, False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    text = ("name: Étude\n" + BASE + "backbones: [knn]\n").replace("\n", "\r\n")
    study = read(tmp_path, text.encode(encoding))
    assert (study.name, study.document.source) == ("Étude", text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("backbone: [knn]", "line 3: backbone: unknown key 'backbone'. Did you mean 'backbones'?"),
        ("backbones: [knn]\nvalidation:\n  repeat: 2", "line 5.*Did you mean 'repeats'"),
        ("backbones: [cnm]", "line 3.*unknown backbone 'cnm'. Did you mean 'cnn'"),
        ("backbones:\n- cnn:\n    epoch: 3", "line 5.*unknown setting 'epoch'.*'epochs'"),
        ("backbones:\n- cnn: {epochs: many}", "line 4.*epochs.*integer.*found 'many'"),
        ("backbones:\n- cnn: {epochs: 0}", "line 4.*epochs"),
        ("backbones:\n- cnn: {learning_rate: nan}", "line 4.*learning_rate"),
        ("backbones:\n- cnn:\n  epochs: 3", "line 4.*with one name"),
        ("backbones: [knn]\nocclusions: [haed]", "line 4.*Did you mean 'head'"),
        ("backbones: [knn]\ntasks: [age]", "line 4: tasks: this key appears twice"),
        ("backbones: [knn, knn: {neighbours: 1}]", "two entries are called 'knn'"),
        ("backbones: [knn]\nrestoration: {modes: [specific]}", "add `occlusions`"),
        ("backbones: [knn]\ntrain_on: [occluded]", "line 4.*'clean', 'matched' or 'mixed'"),
        ("backbones:\n\t- knn", "line 4: not valid YAML"),
        ("", "backbones: this key is required"),
        ("backbones: [knn]\n#" + "x" * 1_000_000, "limit of 1,000,000 bytes"),
        ("backbones: [knn]\nfolds: 3", "line 4: folds: this key belongs under `validation`"),
        ("backbones: knn, cnn", r"line 3.*write \[knn, cnn\]"),
        ("backbones: [knn]\nmixed: [head]", "line 4.*add `mixed` to `train_on`"),
        ("backbones: &a [*a]", "not a YAML file"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_names_its_place_and_cure(tmp_path, text, expected):
    with pytest.raises(InputError, match=f"study.yaml.*{expected}"):
        read(tmp_path, BASE + text)


def test_lists_of_values_make_named_variants(tmp_path):
    study = read(
        tmp_path,
        BASE + "backbones:\n- knn: {neighbours: [1, 3], weighting: [distance]}\n"
        "occlusions: [block, topA, patch: {area: [0.1, 0.2]}, sliding: {steps: 2}]",
    )
    assert {name: choice.model.neighbours for name, choice in study.backbones.items()} == {
        "knn[neighbours=1,weighting=distance]": 1,
        "knn[neighbours=3,weighting=distance]": 3,
    }
    assert study.occlusions["patch[area=0.2]"].area == 0.2
    assert len(study.occlusions) == 9 + 2 + 4


def test_a_users_occlusion_joins_a_family_without_changing_it_for_others(tmp_path):
    study = read_study(write_study(tmp_path, include=PLUGIN, occlusions=["topA", "stripes"]))
    assert [len(study.family_of(o)) for o in study.occlusions.values()] == [9, 10]


def test_a_mistake_in_the_included_file_names_its_line(tmp_path):
    (tmp_path / "mine.py").write_text("import numpy\nnumpy.zeroes(3)\n")
    with pytest.raises(InputError, match=r"mine.py, line 2: AttributeError"):
        read_study(write_study(tmp_path, include="mine.py"))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"tasks": ["gendre"]}, "unknown task 'gendre'. Did you mean 'gender'"),
        ({"data": {"path": "nowhere"}}, "data.path: .*nowhere does not exist"),
        ({"validation": {"folds": 99}}, "`folds` must be from 2 to 24"),
        ({"tasks": ["identity"]}, "needs a `protocol`: .*casia-b-cross-condition"),
        (
            {
                "occlusions": [{"sliding": {"steps": 32}}],
                "validation": {"repeats": 170},
                "tasks": ["gender", "age"],
            },
            "over the limit of 1,000,000",
        ),
    ],
)
def test_a_study_that_does_not_fit_its_data(tmp_path, changes, expected):
    with pytest.raises(InputError, match=expected):
        planned(write_study(tmp_path, **changes))


_KEYS = st.sampled_from(["knn", "cnn", "patch", "search", "name", "epochs", "space", "x", "path"])
_VALUES = st.recursive(
    st.none() | st.integers(-2, 9) | _KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=2),
)


@given(st.sampled_from(["backbones", "occlusions", "data", "validation", "tasks"]), _VALUES)
def test_no_study_file_gives_a_traceback(tmp_path_factory, key, value):
    path = write_study(tmp_path_factory.mktemp("any"), **{key: value})
    try:
        assert read_study(path).backbones
    except InputError as error:
        assert "study.yaml" in str(error)


def test_merged_settings_all_count(tmp_path):
    listed = "- cnn: &a {name: a, epochs: 2}\n- cnn: &b {name: b, width: 8}\n"
    study = read(tmp_path, BASE + f"backbones:\n{listed}- cnn: {{<<: [*a, *b], name: c}}")
    assert (study.backbones["c"].model.epochs, study.backbones["c"].model.width) == (2, 8)


def test_a_copy_of_a_shipped_file_is_used_in_its_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shipped.copy("knn")[0].write_text("neighbours: {choices: [7]}")
    shipped.copy("demo")[0].write_text(BASE + "backbones: [knn: {search: {}}]")
    assert read_study("demo").backbones["knn"].search.space["neighbours"].choices == (7,)
    with pytest.raises(InputError, match="run `gaitray init casia-b`"):
        planned("casia-b", tmp_path / "out")


ALIASES = "".join(f"- &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(6))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"? - &a0 x\n{textwrap.indent(ALIASES, '  ')}: 1", "a key must be plain text"),
        (f"- &a0 x\n{ALIASES}", "more than the limit"),
        (f"- &a0 {'x' * 500_000}\n- [{', '.join(['*a0'] * 100)}]", "more than the limit"),
    ],
    ids=["in a key", "in a value", "of a long text"],
)
def test_aliases_cannot_blow_a_file_up(tmp_path, text, expected):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError, match=expected):
        read_study(tmp_path / "study.yaml")


@pytest.mark.parametrize(
    ("task", "refused"),
    [
        *((task, True) for task in ("height", "metres", "weight")),
        *((task, False) for task in ("age", "grade", "view", {"height": "classes"})),
    ],
    ids=str,
)
def test_a_number_is_not_taken_for_classes(tmp_path, task, refused):
    table = write_geis(tmp_path / "data", subjects=12)
    n = pd.factorize(table["subject"])[0]
    numbers = {"age": 8 * n, "height": 160 + n % 3, "metres": 1.5 + n / 20, "grade": n % 3 + 1}
    table = table.assign(**numbers, weight=[f"{60 + one} kg" for one in n], view=18 * (n % 3))
    table.to_csv(tmp_path / "data/manifest.csv", index=False)
    study = write_study(tmp_path, data={"path": "data"}, tasks=[task])
    with pytest.raises(InputError, match=r": number}; for classes") if refused else nullcontext():
        assert [len(names) for names in planned(study)[0].cohort.classes.values()] == [3]
