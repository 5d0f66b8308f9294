"""A study's output folder: its record, its predictions and its tables."""
