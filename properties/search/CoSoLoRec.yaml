n_topics: {choice: [10, 20, 50]}
topic_similarity: {choice: [js, cosine, dot]}
