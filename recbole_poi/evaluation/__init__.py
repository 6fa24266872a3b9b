"""Scoring cases, ranking their targets, and the statistics of the results."""
