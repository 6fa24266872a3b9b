# The paper's settings for Gowalla.
order: 8
flatness: 1.5
rank: 512
low_pass_weight: 0.2
degree_power: 0.4
