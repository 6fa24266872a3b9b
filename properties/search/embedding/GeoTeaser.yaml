embedding_scale: {loguniform: [0.03, 1]}
context_window: {integer: [1, 5]}
teaser_radius_km: {loguniform: [0.5, 10]}
