"""Training runs, comparisons and sweeps."""
