"""Comparing models on one split, with intervals, tests and a report."""
