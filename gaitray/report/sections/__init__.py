"""The sections of the page, in order. Each turns the analysis into content."""

from gaitray.report.sections import (
    accuracy,
    claims,
    classes,
    curves,
    effects,
    gaps,
    identification,
    leakage,
    methods,
    paper_tables,
    planning,
    provenance,
    regions,
    restoration,
    search,
)

SECTIONS = [
    gaps.section,
    accuracy.section,
    identification.section,
    classes.section,
    regions.section,
    curves.section,
    effects.section,
    restoration.section,
    leakage.section,
    search.section,
    claims.section,
    paper_tables.section,
    planning.section,
    methods.section,
    provenance.section,
]
