# CARec (Liu et al., ICONIP 2019) on Foursquare. The thresholds count rows, as its release does.
# A random 20% of pairs is for testing; validation comes out of the paper's 80% for training.
min_user_checkins: 10
min_place_checkins: 10
split: random
