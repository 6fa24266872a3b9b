# The defaults were chosen on validation rows. --preset=carec-paper gives the paper's own form.
use_checkins: True
use_sentiment: True
use_topics: True

checkin_size: 96
checkin_penalty: 2.0
checkin_zero_weight: 0.02
checkin_count_power: 0.0
sentiment_size: 4
sentiment_penalty: 10.0
sentiment_power: 0.25
n_topics: 20
topic_passes: 4
topic_power: 0.25
clamp_preferences: True

embedding_size: 128
initialization: normal
user_penalty: 0.01
place_penalty: 0.01
chain_weight: 0.0
order_weight: 1.0
shortlist_size: 500
sampling: pairs
learning_rate: 0.005
