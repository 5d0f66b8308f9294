"""gaitray's search beside the usual ones, replayed on the tables of `search_tables.py`.

Each policy runs its real code, but a setting that it asks for is answered by the nearest one in
the table. Cost counts epochs, in units of one full training. Quality is the balanced accuracy, on
unseen subjects, of the chosen setting refitted on all the searched subjects.

The peers maximise held-out balanced accuracy and spend the whole budget. Each is run on one inner
fold and on the mean of three, since that is a choice which their users have.
"""

import argparse
from functools import cache
from types import SimpleNamespace

import numpy as np
import optuna
from ray.tune.schedulers import ASHAScheduler
from search_tables import EPOCHS, FOLDS, MODEL, PROBLEMS, SPACE, draw, settings, table

from gaitray.search import PRUNE_AFTER, policy
from gaitray.search.history import History, Result
from gaitray.search.scores import class_score

BUDGET = 60  # full trainings


def place(setting):
    """A setting's coordinates, each from 0 to 1."""
    found = []
    for name, one in SPACE.items():
        if one.choices:
            found.append(one.choices.index(setting[name]) / (len(one.choices) - 1))
        else:
            scale = np.log if one.log else float
            found.append(
                (scale(setting[name]) - scale(one.low)) / (scale(one.high) - scale(one.low))
            )
    return np.array(found)


class Table:
    def __init__(self, problem):
        self.arrays, self.places = table(problem), np.array([place(one) for one in settings()])
        self.score = cache(self._score)

    def nearest(self, setting):
        return int(np.square(self.places - place(setting)).sum(1).argmin())

    def _score(self, row, epoch, fold):
        found, held = self.arrays, self.arrays["fold"] == fold
        given = found["inner"][row, epoch - 1, held]
        if np.isnan(given).any():
            return None
        classes = np.arange(given.shape[1])
        return class_score(given, classes, found["label"][held], found["subject"][held])

    def accuracy(self, row, epoch, folds):
        return np.mean([getattr(self.score(row, epoch, fold), "value", 0) for fold in folds])


def ours(table, trials, seed):
    """Returns the chosen row and the cost."""
    results, rows = [], {}  # the former by stage
    for stage, slots in policy.stages(trials, PRUNE_AFTER, FOLDS):
        history = History(result for some in results[: stage.reads] for result in some)
        results.append([])
        for work in policy.decide(stage, history, SPACE, vars(MODEL), 1000 * seed)[:slots]:
            row = rows.setdefault(work.number, table.nearest(work.settings))
            score = table.score(row, round(work.share * EPOCHS), work.fold)
            results[-1].append(Result(work, score, work.share, work.share - work.start))
    every = [result for some in results for result in some]
    return rows[policy.choose(History(every))], sum(result.spent for result in every)


def peer(table, folds, ask, stops, tell=lambda *_: None):
    """Runs one trial after another, until the budget is spent. Returns the best complete row."""
    spent, best = 0, (-1, 0)
    while spent < BUDGET:
        trial, row = ask()
        for epoch in range(1, EPOCHS + 1):
            accuracy, spent = table.accuracy(row, epoch, folds), spent + len(folds) / EPOCHS
            if epoch < EPOCHS and stops(trial, epoch, accuracy):
                break
        tell(trial, accuracy, epoch == EPOCHS)
        if epoch == EPOCHS and accuracy > best[0]:
            best = accuracy, row
    return best[1], spent


def at_random(table, seed):
    rng = np.random.default_rng(seed)
    return lambda: table.nearest({name: draw(one, rng) for name, one in SPACE.items()})


def random_search(table, folds, seed):
    row = at_random(table, seed)
    return peer(table, folds, lambda: (None, row()), lambda *_: False)


def tune_asha(table, folds, seed):
    row, numbers = at_random(table, seed), iter(range(10**6))
    asha = ASHAScheduler(metric="score", mode="max", max_t=EPOCHS, reduction_factor=3)

    def ask():
        asha.on_trial_add(None, trial := SimpleNamespace(trial_id=next(numbers)))
        return trial, row()

    def stops(trial, epoch, score):
        result = {"training_iteration": epoch, "score": score}
        return asha.on_trial_result(None, trial, result) == asha.STOP

    return peer(table, folds, ask, stops)


def optuna_tpe_hyperband(table, folds, seed):
    study = optuna.create_study(
        study_name=str(seed),  # Hyperband's brackets follow from it
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=seed),
        pruner=optuna.pruners.HyperbandPruner(1, EPOCHS, 3),
    )

    def ask():
        trial = study.ask()
        setting = {
            name: trial.suggest_categorical(name, one.choices)
            if one.choices
            else trial.suggest_float(name, one.low, one.high, log=one.log)
            for name, one in SPACE.items()
        }
        return trial, table.nearest(setting)

    def stops(trial, epoch, score):
        trial.report(score, epoch)
        return trial.should_prune()

    def tell(trial, score, complete):
        study.tell(trial, *([score] if complete else [None, optuna.trial.TrialState.PRUNED]))

    return peer(table, folds, ask, stops, tell)


def within(table, budget):
    """The most trials with which ours costs at most `budget`, on average over 20 other seeds."""
    trials = round(budget / 0.7)
    while trials > 2 and np.mean([ours(table, trials, 900 + s)[1] for s in range(20)]) > budget:
        trials = min(trials - 1, int(trials * 0.95))
    return trials


def interval(values):
    values = 100 * np.asarray(values)
    reach = 1.97 * values.std(ddof=1) / len(values) ** 0.5
    return f"{values.mean():5.1f} ({values.mean() - reach:.1f} to {values.mean() + reach:.1f})"


def compare(problem, seeds):
    found, runs = Table(problem), {}
    unseen = found.arrays["unseen"]
    for search in (random_search, optuna_tpe_hyperband, tune_asha):
        for count in (1, FOLDS):
            folds = [[(seed + fold) % FOLDS for fold in range(count)] for seed in seeds]
            runs[f"{search.__name__}, {count} fold"] = [search(found, folds[s], s) for s in seeds]
    for share in (3, 2):
        trials = within(found, BUDGET / share)
        runs[f"gaitray, 1/{share} ({trials} trials)"] = [ours(found, trials, s) for s in seeds]
    scores = {name: unseen[[row for row, _ in some]] for name, some in runs.items()}
    print(f"\n{problem}: {len(set(found.arrays['subject']))} subjects searched on, ", end="")
    print(f"{found.arrays['unseen_subjects']} unseen; defaults {100 * unseen[0]:.1f}")
    for name, some in runs.items():
        print(
            f"{name:32} cost {np.mean([cost for _, cost in some]):5.1f}  {interval(scores[name])}"
        )
    names = list(scores)
    for own, rivals in ((names[-2], names[:2]), (names[-1], names[2:-2])):
        rival = max(rivals, key=lambda name: scores[name].mean())
        print(f"{own} minus {rival}: {interval(scores[own] - scores[rival])}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=200)
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for name in options.problems:
        compare(name, range(options.seeds))
