# Where Locus's defaults differ under --task=next.
shortlist_size: 96
training_cases: 100000
signal_dropout: 0.15
learning_rate: 0.002
epochs: 5
stopping_step: 2
