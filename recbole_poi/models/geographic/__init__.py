"""Models that also read where places are."""
