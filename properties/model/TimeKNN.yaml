history_half_life_days: 730
trend_half_life_days: 180
trend_power: 0.5
