"""Building a model, and training it with RecBole's trainer."""
