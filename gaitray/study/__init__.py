"""The study file, the planner, jobs, the store and results."""
