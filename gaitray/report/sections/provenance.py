"""The data, settings, versions and hardware behind the figures."""

import json

from gaitray.analysis import Analysis
from gaitray.report.content import Section, Table, Verbatim


def section(study: Analysis) -> Section:
    record = study.record
    facts = {"data fingerprint": record.fingerprint, "seed": str(record.seed), **record.provenance}
    models = {
        name: method.model_dump(exclude_none=True)
        for name, method in (*record.backbones.items(), *record.restorers.items())
    }
    return Section(
        "Provenance",
        [
            "`gaitray report DIR` rebuilds this page from the files that `gaitray export` copies.",
            Table("Data, versions and hardware", ["item", "value"], list(facts.items())),
            Verbatim("Study settings", json.dumps(record.settings, indent=2, ensure_ascii=False)),
            Verbatim("Model settings", json.dumps(models, indent=2, ensure_ascii=False)),
        ],
    )
