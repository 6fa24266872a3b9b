"""Models that read only who visited what."""
