# CARec guided by each module alone (Figure 7). The last three are controls that the paper lacks.
task: discover
against: CARec
models:
  CARec: {model: CARec}
  Check-ins only: {model: CARec, use_sentiment: False, use_topics: False}
  Sentiment only: {model: CARec, use_checkins: False, use_topics: False}
  Topics only: {model: CARec, use_checkins: False, use_sentiment: False}
  Random order: {model: CARec, use_checkins: False, use_sentiment: False, use_topics: False}
  No ordering term: {model: CARec, use_checkins: False, use_sentiment: False, use_topics: False, order_weight: 0}
  Check-in PMF itself: {model: PMF, embedding_size: 96, penalty: 2, zero_weight: 0.02}
