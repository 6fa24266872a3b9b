n_topics: 20
topic_passes: 4
topic_similarity: js
