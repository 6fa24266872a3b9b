reg_weight: {loguniform: [5, 2000]}
