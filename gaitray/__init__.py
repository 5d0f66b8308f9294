"""Distributed studies for gait research."""
