"""Loading a run folder and recommending from it."""
