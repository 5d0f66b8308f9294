"""Everything that a view of a study may show."""

from functools import cached_property
from math import inf

import pandas as pd

from gaitray.analysis import overall, regions, tables, training
from gaitray.analysis.claims import claims
from gaitray.analysis.families import Test, Verdict, planned_tests
from gaitray.analysis.grid import Grid, distinct, grouped
from gaitray.analysis.overview import Glance, overview
from gaitray.cell import Cell
from gaitray.stats.comparison import Scope
from gaitray.stats.planning import Plan

MOST_LEADERS = 8


class Analysis(Grid):
    """A study's scores, tests and verdicts. All but the scores are worked out on first use."""

    @cached_property
    def tests(self) -> list[Test]:
        """The rows of comparisons.csv."""
        return planned_tests(self)

    @cached_property
    def by_topic(self) -> dict[str, list[Test]]:
        """The tests of the featured cells, by task and protocol."""
        featured = set(self.featured)
        return grouped((t for t in self.tests if t.cell in featured), lambda t: self.topic(t.cell))

    @cached_property
    def losses(self) -> list[Test]:
        return regions.losses(self, self.tests)

    @cached_property
    def rankings(self) -> list[regions.Ranking]:
        return regions.rankings(self, [t.cell for t in self.losses if not self.is_sliding(t.cell)])

    @cached_property
    def baselines(self) -> dict[Cell, Verdict]:
        """For each finished model on clean images, whether it beats a constant guess."""
        cells = [c for c in self.featured if c.occlusion == "clean" and not self.is_repeat(c)]
        return {c: overall.against_baseline(self, c) for c in cells if not self.incomplete([c])}

    @cached_property
    def overview(self) -> list[Glance]:
        return overview(self, self.tests)

    @cached_property
    def loss_curves(self) -> dict[Cell, pd.Series]:
        return training.loss_curves(self.results.curves)

    @cached_property
    def convergence(self) -> list[Verdict]:
        return list(training.convergence(self.loss_curves))

    @cached_property
    def recovery_and_trends(self) -> list[Verdict]:
        return [v for own in self.by_topic.values() for v in overall.after_a_loss(self, own)]

    @cached_property
    def claims(self) -> list[Verdict]:
        return list(claims(self)) if self.record.paper == "occlusion" else []

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """The rows of verdicts.csv: every verdict that is not a planned comparison's."""
        extremes = [v for glance in self.overview for v in (glance.worst, glance.restoring) if v]
        return [
            *(*self.baselines.values(), *extremes, *self.rankings, *self.recovery_and_trends),
            *(*self.claims, *self.convergence),
        ]

    @property
    def detectable(self) -> dict[str, list[tuple[str, Scope, Plan]]]:
        return {name: list(overall.detectable(self, own)) for name, own in self.by_topic.items()}

    @property
    def leakage(self) -> dict[tuple[str, str, str, str], tuple[float, float]]:
        return overall.leakage(self)

    def is_guessing(self, cell: Cell) -> bool:
        """Whether a finished cell scores no better than a constant guess."""
        task, arm = self.task(cell), self.arms[cell]
        return round(task.better * (arm.accuracy - self.baseline(cell)), 12) <= 0

    def leads(self, cell: Cell) -> bool:
        """Whether its backbone is among its task's few best on clean images, for views to draw."""
        return cell.backbone in self._leaders.get(cell.task, ())

    @cached_property
    def _leaders(self) -> dict[str, list[str]]:
        def merit(cell: Cell) -> float:
            scored = cell in self.baselines
            return self.task(cell).better * self.arms[cell].accuracy if scored else -inf

        by_task = grouped(sorted(self.cells, key=merit, reverse=True), lambda cell: cell.task)
        return {t: distinct(c.backbone for c in own)[:MOST_LEADERS] for t, own in by_task.items()}

    def tables(self) -> dict[str, pd.DataFrame]:
        """Returns the output folder's tables, by file name."""
        return {
            "cells.csv": tables.cells_table(self),
            "comparisons.csv": tables.comparisons_table(self, self.tests),
            "identification.csv": tables.identification_table(self),
            "verdicts.csv": tables.verdicts_table(self, self.verdicts),
        }
