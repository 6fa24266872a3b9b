sentence: day  # (str) in {day, history} A sentence is a user's local day, or all their rows.
embedding_negatives: 16  # (int) in [1, inf) Negatives for each pair.
cape_alpha: 0.4  # (float) in [0, inf) The weight of the text layer.
cape_words: 20  # (int) in [2, 200] Words kept for each place.
cape_min_places: 5  # (int) in [1, inf) Skip words found at fewer places. The paper has 1.
cape_weighting: ratio  # (str) in {ratio, log} Rank words by the paper's TF/DF, or TF x ln(n/DF).
cape_join: linear  # (str) in {linear, concat} Map place and word to one length, or concatenate.
word_dropout: 0.5  # (float) in [0, 1] The share of pairs predicted from the place alone.
word_window: 0  # (int) in [0, inf) Pair only words this close in a place's ranking; 0 pairs all.
