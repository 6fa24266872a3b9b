"""Locus: a two-stage ranker. Retrieval finds candidates, and a network ranks them by features."""
