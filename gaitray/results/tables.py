"""The tables of a study's output folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from gaitray.cell import Cell
from gaitray.files import set_aside, unescape, write_csv
from gaitray.results.folder import OutputFolder
from gaitray.results.record import Record

_TEXT = [*Cell._fields, "gallery", "probe", "view", "model", "detail"]


@dataclass(frozen=True)
class Results:
    """Each table is read on first use; one that the study does not have is empty."""

    folder: Path

    @cached_property
    def record(self) -> Record:
        return Record.load(self.folder)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The cell's eight columns, `repeat, fold, sample, subject, label, predicted`, the true
        label's `rank`, and `p_<class>`. Text columns are categorical."""
        return pd.read_parquet(self.folder / "predictions.parquet")

    @cached_property
    def restoration(self) -> pd.DataFrame:
        """`occlusion, mode, method, protocol, psnr, ssim, psnr_hidden`, on test images."""
        return self._read("restoration.csv")

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Every candidate of every hyperparameter search."""
        return self._read("candidates.csv")

    @cached_property
    def cells(self) -> pd.DataFrame:
        return self._read("cells.csv")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        return self._read("comparisons.csv")

    @cached_property
    def models(self) -> pd.DataFrame:
        """What each trained model cost, over all its splits."""
        return self._read("models.csv")

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Each network's training curves, averaged over its splits."""
        return self._read("curves.csv")

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return self._read("verdicts.csv")

    @cached_property
    def identification(self) -> pd.DataFrame:
        return self._read("identification.csv")

    def _read(self, name: str) -> pd.DataFrame:
        path = self.folder / name
        if not OutputFolder(self.folder).holds(name):
            return pd.DataFrame()
        text = {f"{column}{side}": str for column in _TEXT for side in ("", "_a", "_b")}
        return unescape(pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""]))


def write_optional(folder: Path, name: str, table: pd.DataFrame) -> None:
    """Writes a table that only some studies have, or removes it. A user's namesake is kept."""
    if OutputFolder(folder).holds(name):
        if table.empty:
            (folder / name).unlink()
    elif len(table) and (folder / name).exists():
        set_aside(folder / name)
    if len(table):
        write_csv(folder / name, table)
