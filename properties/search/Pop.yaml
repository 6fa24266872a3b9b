# This model has no setting, so its sweep is one trial.
