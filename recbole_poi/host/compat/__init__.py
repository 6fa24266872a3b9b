"""What RecBole 1.2.0 needs in order to run here, each part with its reason."""
