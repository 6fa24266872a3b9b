reg_weight: 250.0  # (float) in (0, inf) The L2 penalty.
