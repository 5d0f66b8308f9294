"""A study and its data in, the graph of jobs out."""

FEATURE_GB = 20.0  # of frozen features to store, unless the user gives another budget
