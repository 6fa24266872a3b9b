# CAPE (Chang et al., IJCAI 2018): each user's latest 20% is for testing, the 10% before for validation.
min_user_checkins: 10
min_place_checkins: 5
split: time
