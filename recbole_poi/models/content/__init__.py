"""Models that also read review text."""
