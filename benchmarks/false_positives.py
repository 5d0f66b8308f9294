"""How often each test finds a difference where there is none, and where there is one."""

import argparse

import pandas as pd
from null_scenarios import ALPHA, SCENARIOS, rates

from gaitray.stats.conventional import FALSE_POSITIVES

OURS = ["procedure", "cohort"]
USUAL = ["nadeau_bengio", "bayesian", "wilcoxon", "mcnemar", "t_subjects"]
WITH_EFFECT = [
    "mild occlusion",
    "drop varies with the seed",
    "two seed-noisy learners",
    "label varies within 20 subjects",
    "identification, 20 subjects",
]


def measure(title, scenarios, studies, effect):
    table = pd.DataFrame([rates(name, studies, effect) for name in scenarios])
    table = table.set_index(["scenario", "studies"])[[*OURS, *USUAL, "accuracy_missed"]]
    print(title, (100 * table).to_string(float_format="%.1f", na_rep="-"), sep="\n", flush=True)
    return table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1500, help="for each scenario")
    parser.add_argument("--save", action="store_true", help="update the rates that gaitray quotes")
    options = parser.parse_args()

    table = measure("False positives, %", SCENARIOS, options.studies, effect=0.0)
    if options.save:
        table.round(4).to_csv(FALSE_POSITIVES)
    measure("Power, %", WITH_EFFECT, options.studies // 4, effect=0.3)
    limit = ALPHA + 2 * (ALPHA * (1 - ALPHA) / options.studies) ** 0.5
    worst = table[OURS].max(axis=None)
    print(f"Our worst rate is {worst:.1%}; 5% and two Monte Carlo errors is {limit:.1%}.")
    return int(worst > limit)


if __name__ == "__main__":
    raise SystemExit(main())
