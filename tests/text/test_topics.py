import numpy as np
import scipy.sparse as sp
from helpers import tables

from recbole_poi.data.indexed import SplitData
from recbole_poi.text.topics import reweight_by_visitors, topics


def test_reweighting_on_a_worked_case():
    users = np.array([[0.9, 0.1], [0.5, 0.5]])
    places = np.array([[0.2, 0.8], [0.2, 0.8]])
    visited = sp.csr_array(np.array([[1.0, 0], [1, 0]]))
    # The visitors' mean is (0.7, 0.3); the second place has no visitor.
    expected = [[0.14 / 0.38, 0.24 / 0.38], [0.2, 0.8]]
    np.testing.assert_allclose(reweight_by_visitors(users, places, visited), expected, rtol=1e-6)


def test_users_and_places_share_one_topic_space():
    words = ["sushi sashimi wasabi " * 5, "tacos salsa burrito " * 5]
    rows = [(f"u{n:02}", f"p{n % 2}", "train", words[n % 2]) for n in range(40)]
    data = SplitData.from_tables(tables(rows, "user_id item_id split text"))
    found = topics(data.training, n_topics=2, passes=5)
    sushi = found.users[1].argmax()
    assert found.places[1, sushi] > 0.9 > 0.1 > found.places[2, sushi]
    assert set(found.words[sushi, :3]) == {"sushi", "sashimi", "wasabi"}
    np.testing.assert_allclose(found.users[0], 0.5)
