"""The tables of a study's output folder."""

from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path

import pandas as pd

from gaitray.cell import Cell
from gaitray.files import set_aside, unescape, write_csv
from gaitray.results.folder import OutputFolder
from gaitray.results.record import Record

ORIGIN = "gaitray_folder"  # in the `attrs` of a table and its rows: whose they are
_TABLES = "cells comparisons verdicts identification restoration candidates models curves"
_TEXT = [*Cell._fields, "gallery", "probe", "view", "model", "detail"]


@dataclass(frozen=True, repr=False)
class Results:
    """A study's tables. Each is read on first use; one that the study lacks is empty."""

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
        """Each cell's scores."""
        return self._read("cells.csv")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Each planned test of one cell against another."""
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
        """Every other verdict of the report."""
        return self._read("verdicts.csv")

    @cached_property
    def identification(self) -> pd.DataFrame:
        """Rank-1 and rank-5, by probe set and view."""
        return self._read("identification.csv")

    def _read(self, name: str) -> pd.DataFrame:
        path = self.folder / name
        if not OutputFolder(self.folder).holds(name):
            return pd.DataFrame()
        text = {f"{column}{side}": str for column in _TEXT for side in ("", "_a", "_b")}
        table = unescape(pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""]))
        table.attrs[ORIGIN] = str(self.folder.resolve())
        return table

    def __repr__(self) -> str:
        record = self.record
        done = sum(state.state == "done" for state in record.cells)
        held = [n for n in _TABLES.split() if OutputFolder(self.folder).holds(f"{n}.csv")]
        lines = [
            f"{record.name}: {done:,} of {len(record.cells):,} cells done, on {record.samples:,} "
            f"{'generated ' * record.generated}samples of {record.subjects:,} subjects",
            record.note,
            f"Tables: {', '.join(f'.{name}' for name in [*held, 'predictions'])}",
            f"Folder: {self.folder}",
        ]
        return "\n".join(filter(None, lines))

    def _repr_html_(self) -> str:
        """Shows the cells in a notebook, without the columns that say nothing."""
        dull = {**Cell._field_defaults, "state": "done", "leaky": False}
        cells = self.cells.dropna(axis=1, how="all")
        same = [name for name in cells if (cells[name] == dull.get(name)).all()]
        table = cells.drop(columns=[*same, "generated"], errors="ignore").to_html(
            max_rows=40, na_rep="", border=0, float_format="{:.3f}".format
        )
        heading = escape(repr(self)).replace("\n", "<br>")
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{heading}</p>{table}</div>'


def write_optional(folder: Path, name: str, table: pd.DataFrame) -> None:
    """Writes a table that only some studies have, or removes it. A user's namesake is kept."""
    if OutputFolder(folder).holds(name):
        if table.empty:
            (folder / name).unlink()
    elif len(table) and (folder / name).exists():
        set_aside(folder / name)
    if len(table):
        write_csv(folder / name, table)
