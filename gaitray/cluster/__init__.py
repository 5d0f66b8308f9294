"""Executors: jobs in, events out. This is the only package that imports Ray."""
