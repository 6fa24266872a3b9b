# CARec (Liu et al., ICONIP 2019) on Yelp. The split is that of carec.yaml.
min_user_checkins: 32
min_place_checkins: 31
split: random
