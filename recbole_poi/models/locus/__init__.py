"""Locus: a small network over named signals of habit, crowd, distance, text and time."""
