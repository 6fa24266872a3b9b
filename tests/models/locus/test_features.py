"""Every feature of Locus equals a slow, obvious version, and so does every fitted table."""

from dataclasses import replace

import locus_reference as reference
import numpy as np
import pytest

from recbole_poi.data.cases import histories_before, whole_histories
from recbole_poi.data.indexed import SplitData
from recbole_poi.models.locus.city import City
from recbole_poi.models.locus.extractor import FeatureExtractor, feature_names
from recbole_poi.models.locus.features.registry import GROUPS
from recbole_poi.models.locus.folds import fit_tables
from recbole_poi.ops.als import factorize
from recbole_poi.text.encoder import encode
from recbole_poi.text.tokens import tokenize


@pytest.fixture(scope="module")
def data(town):
    return SplitData.from_tables(town)


@pytest.fixture(scope="module")
def fitted(data):
    return fit_tables(City(data.training, "next"), GROUPS)


@pytest.fixture(scope="module", params=["last", "target"])
def histories(request, data):
    """Histories of many lengths, one of a single visit, asked with and without a time."""
    positions = np.arange(len(data.visits)) - data.visits.first_row
    rows = np.r_[np.flatnonzero(positions > 1)[::90], positions.argmax(), 1]
    return histories_before(data.visits, rows, reveal_time=request.param == "target")


def as_list(visits):
    columns = visits.user, visits.place, visits.time, visits.local_time
    return [reference.Visit(*row) for row in np.transpose(columns).tolist()]


def reference_case(histories, number, data, fitted):
    history = as_list(histories.visits)[histories.start[number] : histories.stop[number]]
    now = history[-1].time if histories.query_time is None else int(histories.query_time[number])
    training = data.training
    user = histories.user[number]
    return reference.Case(user, history, now, as_list(training.visits), training.places, fitted)


def computed(data, histories, group, fitted):
    """Return the feature names, each case's places, and `[cases, places, features]` values."""
    names = feature_names([group, "crowd"] if group == "diffusion" else [group])
    extractor = FeatureExtractor(City(data.training, "next"), names, 1000)
    candidates, _ = extractor.extract(histories, fitted)
    columns = list(GROUPS[group].columns)
    return columns, candidates.places, candidates.features[:, :, : len(columns)].astype(float)


def test_every_group_has_a_reference():
    assert set(GROUPS) == {*reference.GROUPS, "spectrum", "description", "ratings", "question"}


def test_the_spectrum_is_a_low_pass_filter_of_each_width(histories, data, fitted):
    visited = data.training.visited.toarray().astype(float)
    users, degrees = (np.maximum(visited.sum(axis=axis), 1) for axis in (1, 0))
    _, values, axes = np.linalg.svd(visited / np.sqrt(users[:, None] * degrees))
    names, places, found = computed(data, histories, "spectrum", fitted)
    for number in range(len(histories)):
        case = reference_case(histories, number, data, fitted)
        for column, name in enumerate(names):
            weighting, width = name.split("_")
            basis = axes[: min(int(width), np.count_nonzero(values > 0.003))]
            signal = np.array([case.weights[weighting].get(place, 0) for place in range(91)])
            scores = (signal / degrees**0.4) @ basis.T @ basis * degrees**0.4
            expected = np.arcsinh(100 * scores[places[number]])
            np.testing.assert_allclose(found[number, :, column], expected, 0.01, 0.03)


def test_descriptions_are_compared_for_places_that_nobody_else_has_visited(town):
    places = town.places.copy()
    places.loc[len(places)] = ["twin", *places.iloc[0, 1:]]
    data = SplitData.from_tables(replace(town, places=places))
    fitted = fit_tables(City(data.training, "next"), ["description"])
    histories = whole_histories(data.training.visits, np.array([3]))
    names, shortlist, values = computed(data, histories, "description", fitted)
    case = reference_case(histories, 0, data, fitted | {"text": fitted["description"]})
    known = {visit.place for visits in case.others.values() for visit in visits}
    for place, found in zip(shortlist[0], values[0], strict=True):
        expected = [reference.text(case, place)[name] * (place not in known) for name in names]
        np.testing.assert_allclose(found, expected, atol=0.01)
    assert values.any()


def test_dislike_is_a_shrunk_mean_of_ratings_weighted_by_likeness(data, fitted):
    histories = whole_histories(data.training.visits, np.array([3]))
    rows = histories.rows()[1]
    ratings = np.where(np.arange(len(data.training.visits)) % 4, 1.0, 3.0)
    histories = replace(histories, visits=replace(histories.visits, rating=ratings))
    kinds = data.training.places.category_matrix.toarray()
    kinds = kinds * np.log(91 / kinds.sum(axis=0))
    kinds[1:] /= np.linalg.norm(kinds[1:], axis=1, keepdims=True)
    likeness = kinds @ kinds[histories.visits.place[rows]].T
    dislike = likeness @ (ratings[rows] == 1) / (likeness.sum(axis=1) + 2)
    _, places, values = computed(data, histories, "ratings", fitted)
    np.testing.assert_allclose(values[0, :, 0], np.maximum(dislike - 0.25, 0)[places[0]], atol=1e-3)
    assert values.max() > 0.05


def test_a_hidden_place_has_the_features_of_one_with_no_visit(data, fitted):
    city = City(data.training, "next")
    histories = whole_histories(data.training.visits, np.array([3]))
    histories = replace(histories, allowed=(np.arange(91) % 2 == 0)[None])
    extractor = FeatureExtractor(city, feature_names(GROUPS), 1000)
    candidates, _ = extractor.extract(histories, fitted, np.array([4]))
    places = candidates.places[0]
    features = dict(zip(extractor.names, candidates.features[0].T, strict=True))
    is_hidden = city.place_group[places] == 4
    of_visits = ("crowd", "moves", "trend", "taste", "text", "opinion", "spectrum")
    of_visits += ("covisits", "diffusion")
    for name, values in features.items():
        if name.startswith(of_visits):
            assert values.any() and not values[is_hidden].any(), name
    assert features["question.new_place"][is_hidden].all() and features["question.filtered"].all()
    np.testing.assert_array_equal(features["question.allowed"], places % 2 == 0)


@pytest.mark.parametrize("group", reference.GROUPS)
def test_a_group_equals_its_reference(group, histories, data, fitted):
    names, places, values = computed(data, histories, group, fitted)
    for number in range(len(histories)):
        case = reference_case(histories, number, data, fitted)
        expected = [reference.GROUPS[group](case, place) for place in places[number].tolist()]
        assert sorted(expected[0]) == sorted(names)
        for column, name in enumerate(names):
            wanted = [features[name] for features in expected]
            # Features are kept at half precision, and positions to half a metre.
            np.testing.assert_allclose(values[number, :, column], wanted, 2e-3, 0.01, err_msg=name)
    spread = np.ptp(values, axis=(0, 1))
    assert spread.min() > 0.03, f"{names[spread.argmin()]} is constant here, and so is not tested"


def test_the_opinion_is_a_standardised_mean_shrunk_by_three_raters(data, fitted):
    visits, ratings = data.training.visits, {}
    for user, place, rating in zip(visits.user, visits.place, data.training.rating, strict=True):
        ratings.setdefault((user, place), []).append(rating)
    means = {pair: np.mean(given) for pair, given in ratings.items()}
    centre, spread = np.mean(list(means.values())), np.std(list(means.values()))
    for place in range(1, 91):
        own = [(mean - centre) / spread for pair, mean in means.items() if pair[1] == place]
        assert fitted["opinion"]["means"][place] == pytest.approx(
            sum(own) / (len(own) + 3), abs=1e-5
        )


@pytest.mark.parametrize("group", ["text", "category"])
def test_vectors_give_the_cosines_of_tf_idf_weights(group, data, fitted):
    training = data.training
    documents = training.places.categories
    if group == "text":
        documents = [tokenize(text) for text in training.places.descriptions]
        for place, text in zip(training.visits.place, training.text.to_pylist(), strict=True):
            documents[place] += tokenize(text)
    words = sorted({word for document in documents for word in document})
    counts = np.array([[document.count(word) for word in words] for document in documents])
    found_at = np.count_nonzero(counts, axis=0)
    weights = (np.log1p(counts) * np.log(len(counts) / found_at))[1:, found_at > 1]
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    vectors = fitted[group]["vectors"][1:]
    np.testing.assert_allclose(vectors @ vectors.T, weights @ weights.T, atol=1e-3)


def test_taste_is_the_score_of_a_user_folded_into_the_factorisation(data, fitted):
    rng = np.random.default_rng(0)
    factors = factorize(data.training.visited, size=96, penalty=2, rng=rng, zero_weight=0.02).places
    histories = replace(whole_histories(data.training.visits, np.array([3])), user=np.array([0]))
    case = reference_case(histories, 0, data, fitted)
    seen, wanted = factors[case.recent_places], np.array(list(case.weights["ever"].values()))
    normal = seen.T @ seen + 0.02 * factors.T @ factors + 2 * np.eye(96)
    scores = factors @ np.linalg.solve(normal, seen.T @ wanted / np.linalg.norm(wanted))
    scores[case.recent_places] = 0
    _, places, values = computed(data, histories, "taste", fitted)
    np.testing.assert_allclose(values[0, :, 0], np.arcsinh(30 * scores[places[0]]), atol=0.01)


def test_the_stored_encoder_gives_a_new_text_the_vector_of_a_place_with_that_text(data, fitted):
    categories = data.training.places.categories
    vectors = encode([*categories, ["Unheard of"]], fitted["category"])
    np.testing.assert_allclose(vectors[:-1], fitted["category"]["vectors"], atol=1e-6)
    assert not vectors[-1].any()
