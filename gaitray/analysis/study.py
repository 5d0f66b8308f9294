"""Everything that a view of a study may show."""

from functools import cached_property

import pandas as pd

from gaitray.analysis import overall, regions, tables
from gaitray.analysis.claims import claims
from gaitray.analysis.families import Test, Verdict, planned_tests
from gaitray.analysis.grid import Grid, grouped
from gaitray.cell import Cell
from gaitray.stats.comparison import Scope
from gaitray.stats.planning import Plan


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
    def recovery_and_trends(self) -> list[Verdict]:
        return [v for own in self.by_topic.values() for v in overall.after_a_loss(self, own)]

    @cached_property
    def claims(self) -> list[Verdict]:
        return list(claims(self)) if self.record.paper == "occlusion" else []

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """The rows of verdicts.csv: every verdict that is not a planned comparison's."""
        return [*self.baselines.values(), *self.rankings, *self.recovery_and_trends, *self.claims]

    @property
    def detectable(self) -> dict[str, list[tuple[str, Scope, Plan]]]:
        return {name: list(overall.detectable(own)) for name, own in self.by_topic.items()}

    @property
    def leakage(self) -> dict[tuple[str, str, str, str], tuple[float, float]]:
        return overall.leakage(self)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Returns the output folder's tables, by file name."""
        return {
            "cells.csv": tables.cells_table(self),
            "comparisons.csv": tables.comparisons_table(self, self.tests),
            "identification.csv": tables.identification_table(self),
            "verdicts.csv": tables.verdicts_table(self, self.verdicts),
        }
