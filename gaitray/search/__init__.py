"""Hyperparameter search: a space and an objective in, candidates and a choice out."""
