model: CoSoLoRec
dataset: chicago
task: discover
epochs: 60
stopping_step: 5
n_topics: 20
topic_similarity: js
