learning_rate: {loguniform: [0.001, 0.03]}
embedding_size: {choice: [64, 128, 256]}
user_penalty: {loguniform: [0.001, 0.2]}
place_penalty: {loguniform: [0.001, 0.2]}
order_weight: {loguniform: [0.1, 10]}
shortlist_size: {choice: [50, 200, 500, 1000]}
sentiment_power: {loguniform: [0.05, 2]}
topic_power: {loguniform: [0.05, 2]}
