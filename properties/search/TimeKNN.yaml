k: {choice: [20, 50, 100, 300, 1000]}
shrink: {choice: [0, 3, 10, 30]}
history_half_life_days: {loguniform: [30, 5000]}
trend_half_life_days: {loguniform: [7, 1000]}
trend_power: {uniform: [0, 1.5]}
