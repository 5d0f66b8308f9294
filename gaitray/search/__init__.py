"""Hyperparameter search: a space and scores in, candidates and a choice out."""

PRUNE_AFTER = 1 / 9  # the share of its training after which a candidate is first judged
