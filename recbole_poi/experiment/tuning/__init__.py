"""Searching a model's settings with Ray Tune."""
