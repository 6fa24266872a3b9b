n_topics: 20  # (int) in [2, inf) LDA topics.
topic_passes: 4  # (int) in [1, inf) LDA's passes over the user documents.
topic_similarity: js  # (str) in {js, cosine, dot} js is one minus the Jensen-Shannon divergence.
