"""Place vectors fitted before a recommender is trained."""
