"""The study file, the planner, jobs, the store and results."""

FEATURE_GB = 20.0  # of frozen features to store, unless the user gives another budget
