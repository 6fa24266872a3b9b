# The defaults were chosen on validation rows. --preset=carec-paper gives the paper's own form.
use_checkins: True  # (bool) Use the check-in module.
use_sentiment: True  # (bool) Use the sentiment module.
use_topics: True  # (bool) Use the topic module. With all three off, j and k are in random order.

checkin_size: 96  # (int) in [1, inf) Factors of the check-in PMF.
checkin_penalty: 2.0  # (float) in (0, inf) Its L2 penalty.
checkin_zero_weight: 0.02  # (float) in [0, 1] The weight of an unvisited cell, taken as zero.
checkin_count_power: 0.0  # (float) in [0, 1] It fits visit counts to this power.
sentiment_size: 4  # (int) in [1, inf) Factors of the sentiment PMF.
sentiment_penalty: 10.0  # (float) in (0, inf) Its L2 penalty.
sentiment_power: 0.25  # (float) in (0, 4] The power of its preference in the product.
n_topics: 20  # (int) in [2, inf) LDA topics.
topic_passes: 4  # (int) in [1, inf) LDA's passes over the user documents.
topic_power: 0.25  # (float) in (0, 4] The power of the topic preference in the product.
clamp_preferences: True  # (bool) Keep each preference above zero before multiplying.

embedding_size: 128  # (int) in [1, inf) Factors of the ranking model.
initialization: normal  # (str) in {normal, uniform} Small and normal, or uniform on 0 to 1.
user_penalty: 0.01  # (float) in [0, inf) Lambda p, per sample.
place_penalty: 0.01  # (float) in [0, inf) Lambda q, per sample.
chain_weight: 0.0  # (float) in [0, 1] The weight of ranking i above j; the rest ranks i above k.
order_weight: 1.0  # (float) in [0, inf) The weight of ranking j above k. 0 is BPR.
shortlist_size: 500  # (int) in [0, 2000] Draw j and k from the guide's best places; 0 from all.
sampling: pairs  # (str) in {pairs, users} Draw training pairs evenly, or users evenly.
learning_rate: 0.005
