# Where Locus's defaults differ under --task=next.
shortlist_size: 96
training_cases: 100000
epochs: 4
