import numpy as np
import pandas as pd
import pytest

from benchmarks.simulated_study import OCCLUSIONS, grid, simulate, simulate_training
from gaitray.cell import Cell
from gaitray.files import write_csv
from gaitray.occlusion import Patch, sliding
from gaitray.report import write_report
from gaitray.report.figures import Picture
from gaitray.results.record import Method

MODES = ["none", "specific", "general"]


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a report's time, so tests of other things go without."""
    monkeypatch.setattr("gaitray.report.figures.render", lambda *_: Picture({"png": b""}, 1))


@pytest.fixture(scope="session")
def full(tmp_path_factory):
    """A study with every kind of occlusion section, and its summary."""
    sized = {f"patch{n}": Patch(area=n / 10) for n in (1, 3)} | sliding(2)
    named = ["leftA", "leftB", "head", "shoulder"]
    cells = [
        *grid(["gender"], ["cnn", "knn"], named, MODES, train_on=["clean", "matched"]),
        *grid(["gender"], ["cnn"], ["head"], ["specific"], ["linear"]),
        *grid(["gender"], ["cnn"], sized),
        *grid(["gender"], ["cnn"], ["head"], protocol=["images"]),
        Cell("gender", "cnn-default"),
    ]
    folder = tmp_path_factory.mktemp("full")
    results = simulate(
        folder,
        list(dict.fromkeys(cells)),
        occlusions=OCCLUSIONS | sized,
        repeats=4,
        paper="occlusion",
        note="Trained only briefly.",
        gaps=[f"The walk nm-0{number} is empty." for number in range(1, 7)],
    )
    gan, steps = Cell("", "", "", "head", "specific", "gan"), np.arange(50)
    simulate_training(folder, {cells[0]: 0.1 + np.exp(-steps / 5), gan: 9 - steps / 10})
    rng = np.random.default_rng(0)
    repeat, fold, number = np.indices((4, 3, 12)).reshape(3, -1)
    rate = rng.random(len(number))
    candidates = pd.DataFrame(
        {
            **{"model": "cnn", "scope": "gender", "protocol": "subjects"},
            **{"repeat": repeat, "fold": fold, "number": number},
            "state": np.where(number == 5, "failed", np.where(rate < 0.3, "pruned", "complete")),
            "score": np.where(number == 5, np.nan, 0.6 + rate / 4),
            "budget": np.where(rate < 0.3, 0.3, 1),
            "setting_rate": rate,
            "setting_pool": rng.choice(["max", "mean"], len(number)),
            "setting_of_another_model": np.nan,
        }
    )
    best = candidates.groupby(["repeat", "fold"])["score"].transform("max")
    write_csv(folder / "candidates.csv", candidates.assign(chosen=candidates["score"] == best))
    return results, write_report(results)


@pytest.fixture(scope="session")
def identity(tmp_path_factory):
    """Body and fusion, on two probe sets of which one lacks a view."""
    subsets = ["nm/000", "nm/090", "bg/090"]
    cells = grid(["identity"], ["body", "all"], protocol=["casia-b-same-condition"], subset=subsets)
    regions = {"body": ["body"], "all": ["body", "arms", "legs"]}
    results = simulate(
        tmp_path_factory.mktemp("identity"),
        cells,
        accuracy=lambda cell: 0.6 + 0.3 * (cell.backbone == "all") - 0.1 * ("000" in cell.subset),
        samples=80,
        subjects=20,
        repeats=1,
        paper="identification",
        backbones={
            name: Method(kind="densenet-fusion", settings={"regions": parts})
            for name, parts in regions.items()
        },
    )
    return results, write_report(results)
