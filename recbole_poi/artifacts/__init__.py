"""Run folders: what training writes, and what serving and comparisons read."""
