import numpy as np
import scipy.sparse as sp
from gensim.models import LdaModel

from recbole_poi.text.lda import MatrixLda


def test_the_compiled_loop_gives_gensims_topics():
    rng = np.random.default_rng(0)
    rates = rng.dirichlet([0.2] * 4, 120) @ rng.dirichlet([0.1] * 60, 4)
    counts = rng.poisson(30 * rates).astype(np.float32)
    counts[7] = 0
    bags = [[(word, row[word]) for word in np.flatnonzero(row)] for row in counts]
    words = dict(enumerate(map(str, range(60))))
    options = {"num_topics": 4, "id2word": words, "chunksize": 25, "passes": 3, "random_state": 0}
    ours = MatrixLda(sp.csr_array(counts), np.arange(120), **options)
    plain = LdaModel(bags, eval_every=None, **options)
    np.testing.assert_allclose(ours.get_topics(), plain.get_topics(), atol=1e-4)
    np.testing.assert_allclose(ours.inference(range(120))[0], plain.inference(bags)[0], atol=0.02)
