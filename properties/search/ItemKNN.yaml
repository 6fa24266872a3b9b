k: {choice: [20, 50, 100, 200, 500, 1000]}
shrink: {uniform: [0, 50]}
