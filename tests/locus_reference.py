"""Each group of Locus's features, computed slowly and plainly for one history and one place.

A function takes a `Case` and a place, and returns the group's features by name.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recbole_poi.data.geo import distance_km

HOUR, DAY = 3600, 86_400
WEIGHTINGS = ("ever", "latest", "days", "months")


class Visit(NamedTuple):
    user: int
    place: int
    time: int
    local_time: int


@dataclass
class Case:
    """A history, the moment that it is asked about, and all that Locus may know of the city."""

    user: int
    history: list[Visit]
    now: int
    training: list[Visit]
    catalogue: object
    tables: dict

    @property
    def last(self):
        return self.history[-1]

    @property
    def local_now(self):
        return self.now + self.last.local_time - self.last.time

    @cached_property
    def recent_places(self):
        """The distinct places of the history, latest first."""
        return list(dict.fromkeys(visit.place for visit in reversed(self.history)))

    @cached_property
    def weights(self):
        """For each weighting, each recent place's share."""
        weights = {name: {} for name in WEIGHTINGS}
        for position, place in enumerate(self.recent_places):
            ages = [(self.now - v.time) / DAY for v in self.history if v.place == place]
            weights["ever"][place] = math.sqrt(len(ages))
            weights["latest"][place] = 0.75**position
            weights["days"][place] = sum((1 + days / 2) ** -2 for days in ages)
            weights["months"][place] = math.sqrt(sum((1 + days / 180) ** -2 for days in ages))
        return {
            name: {place: weight / sum(shares.values()) for place, weight in shares.items()}
            for name, shares in weights.items()
        }

    @cached_property
    def others(self):
        """Every other user's training visits, in order."""
        visits = defaultdict(list)
        for visit in self.training:
            if visit.user != self.user:
                visits[visit.user].append(visit)
        return visits

    @cached_property
    def other_visitors(self):
        return Counter(p for visits in self.others.values() for p in {v.place for v in visits})

    @cached_property
    def visitors(self):
        """For each place, the other users who have been there, with their numbers of places."""
        visitors = defaultdict(dict)
        for user, visits in self.others.items():
            places = {visit.place for visit in visits}
            for place in places:
                visitors[place][user] = len(places)
        return visitors

    @cached_property
    def diffused(self):
        """`[steps, places]` scores, where every place is on the shortlist."""
        places = range(len(self.catalogue))
        degrees = np.array([max(self.other_visitors[place], 1) for place in places])
        links = np.array(
            [[sum(1 / n for n in self.shared(a, b)) * (a != b) for a in places] for b in places]
        )
        graph = links / np.sqrt(degrees[:, None] * degrees)
        votes = np.array([math.expm1(crowd(self, place)["walk"]) / 1000 for place in places])
        return [np.linalg.matrix_power(graph, n) @ (votes / degrees**0.5) for n in (1, 2, 3)]

    def shared(self, first, second):
        """The number of places of each other user who has been to both."""
        return [n for user, n in self.visitors[first].items() if user in self.visitors[second]]

    def km(self, first, second):
        return float(distance_km(*self.catalogue.coordinates[[first, second]]))


def bell(distance, width):
    return (1 + (distance / width) ** 2) ** -2


def hours_apart(first, second, period=DAY):
    return min((first - second) % period, (second - first) % period) / HOUR


def day_of(local_time):
    """The date, where a day starts at 4 am."""
    return (datetime.fromtimestamp(local_time, UTC) - timedelta(hours=4)).date()


def habit(case, place):
    totals = defaultdict(Counter)
    for position, visit in enumerate(case.history):
        totals[visit.place].update(_recency(case, position) | _transition(case, position))
    two_visits = replace(case, history=[case.last] * 2)
    names = _recency(two_visits, 1) | _transition(two_visits, 1)
    features = {name: math.log1p(10 * totals[place][name]) for name in names}
    shared = (
        "visits",
        "steps_10",
        "hour_lately",
        "hour_day_type",
        "follows_lately",
        "follows_nearby",
    )
    for name in shared:
        everywhere = sum(total[name] for total in totals.values())
        features[f"{name}_share"] = math.sqrt(totals[place][name] / (everywhere + 0.1))

    places = [visit.place for visit in case.history]
    for span in (1, 8, 40):
        average = 0
        for position, visited in enumerate(places):
            average += ((visited not in places[:position]) - average) / min(span, position + 1)
        features[f"novelty_{span}"] = average

    features |= dict.fromkeys(["visited", "last_hours", "last_steps", "first_hours"], 0)
    if times := [visit.time for visit in case.history if visit.place == place]:
        features["visited"] = 1
        features["last_hours"] = math.log1p((case.now - times[-1]) / HOUR)
        features["last_steps"] = math.log1p(places[::-1].index(place))
        features["first_hours"] = math.log1p((case.now - times[0]) / HOUR)
    return features


def _recency(case, position):
    """How recent one visit is, and how close its hour is to the present one."""
    visit, steps = case.history[position], len(case.history) - 1 - position
    days, hours = (case.now - visit.time) / DAY, hours_apart(visit.local_time, case.local_now)
    then, today = day_of(visit.local_time), day_of(case.local_now)
    ahead = (visit.local_time - case.local_now) % DAY / HOUR
    return {
        "visits": 1,
        **{f"steps_{span}": math.exp(-steps / span) for span in (2, 10, 50)},
        **{f"days_{span}": math.exp(-days / span) for span in (1, 7, 45)},
        "today": then == today,
        "hour_narrow": bell(hours, 0.5),
        "hour_wide": bell(hours, 3),
        "hour_lately": bell(hours, 1.5) * math.exp(-days / 14),
        "hour_day_type": bell(hours, 1.5) if (then.weekday() > 4) == (today.weekday() > 4) else 0,
        "hour_of_week": bell(hours_apart(visit.local_time, case.local_now, 7 * DAY), 3),
        "weekday": then.weekday() == today.weekday(),
        "hour_soon": bell(ahead, 3) * math.exp(-days / 45) if steps else 0,
        "hour_later": bell(ahead, 14) * math.exp(-days / 45) if steps else 0,
        "precedes": steps > 0 and case.history[position + 1].place == case.last.place,
    }


def _transition(case, position):
    """How much the way to one visit resembles where the user is now."""
    if position == 0:
        return {}
    history, last, categories = case.history, case.last, case.catalogue.categories
    visit, before = history[position], history[position - 1]
    two_before = history[position - 2].place if position > 1 else None
    lately = math.exp(-(len(history) - 1 - position) / 50)
    hours, gap = hours_apart(visit.local_time, case.local_now), (visit.time - before.time) / HOUR
    from_hour = bell(hours_apart(before.local_time, last.local_time), 2)
    wait = bell(math.log((gap + 0.1) / ((case.now - last.time) / HOUR + 0.1)), 1)
    follows, outing = before.place == last.place, _shared_outing(history, position - 1)
    return {
        "hour_of_previous": from_hour * lately,
        "follows": follows,
        "follows_lately": follows * lately,
        "follows_quickly": follows * bell(gap, 6),
        "follows_at_hour": follows * bell(hours, 3),
        "follows_from_hour": follows * from_hour,
        "follows_two": follows and two_before == history[-2].place,
        "follows_previous": (before.place == history[-2].place) * lately,
        "follows_in_two": (two_before == last.place) * lately,
        "follows_category": categories[before.place] == categories[last.place],
        "follows_nearby": bell(case.km(before.place, last.place), 0.7) * lately,
        "follows_wait": follows * wait,
        "follows_then_this_hour": from_hour * bell(hours, 2),
        "wait": wait,
        "follows_outing": outing,
        "follows_outing_lately": outing**2 * lately,
        "follows_slowly": follows and gap > 6,
        "starts_outing": (gap > 6) * lately,
    }


def _shared_outing(history, position):
    """Weigh the places common to the four visits up to a position and to the last four."""
    total, latest = 0, len(history) - 1
    for then in range(position + 1)[-4:]:
        for now in range(latest + 1)[-4:]:
            if then != now and history[then].place == history[now].place:
                seconds = history[position].time - history[then].time
                seconds += history[latest].time - history[now].time
                total += bell(seconds / HOUR, 24) / (1 + (position - then) + (latest - now))
    return total


def crowd(case, place):
    votes, closest = Counter(), 0
    for visits in case.others.values():
        places = {visit.place for visit in visits}
        if place not in places:
            continue
        shared = {p: case.other_visitors[p] for p in places & set(case.recent_places)}
        similarity = {
            name: sum(weights[p] / math.sqrt(len(places) * n) for p, n in shared.items())
            for name, weights in case.weights.items()
        }
        votes.update({f"neighbours_{name}": value for name, value in similarity.items()})
        votes["close_neighbours_ever"] += 1000 * similarity["ever"] ** 3
        votes["close_neighbours_latest"] += 30 * similarity["latest"] ** 2
        votes["walk"] += sum(case.weights["ever"][p] / n / len(places) for p, n in shared.items())
        closest = max(closest, similarity["ever"])
    names = [f"neighbours_{name}" for name in WEIGHTINGS]
    names += ["close_neighbours_ever", "close_neighbours_latest", "walk"]
    return {
        "visitors": math.log1p(case.other_visitors[place]),
        **{name: math.log1p(1000 * votes[name]) for name in names},
        "closest_neighbour": math.log1p(1000 * closest),
    }


def moves(case, place):
    shares = dict.fromkeys(["next", "around", "around_latest"], 0)
    timelines = [[v for v in visits if v.time < case.now] for visits in case.others.values()]
    for origin in case.recent_places[:6]:
        stays = [(line, at) for line in timelines for at, v in enumerate(line) if v.place == origin]
        for line, at in stays:
            for other, visit in enumerate(line):
                if visit.place != place or not 1 <= abs(other - at) <= 4:
                    continue
                share = (0.1 + bell((visit.time - line[at].time) / DAY, 0.4)) / (len(stays) + 3)
                shares["around_latest"] += share * case.weights["latest"][origin]
                if origin == case.last.place:
                    shares["around"] += share
                    shares["next"] += share if other == at + 1 else 0
    return {name: math.log1p(300 * share) for name, share in shares.items()}


def trend(case, place):
    now = min(case.now, max(visit.time for visit in case.training))
    visits = [v for v in case.training if v.place == place and v.time < case.now]
    visits.sort(key=lambda visit: visit.time)
    firsts = {visit.user: visit for visit in reversed(visits)}.values()
    ages = [(now - visit.time) / DAY for visit in firsts]
    recent = [visit for visit in visits[-40:] if visit.user != case.user]
    at_hour = sum(bell(hours_apart(v.local_time, case.local_now), 2.5) for v in recent)
    later = sum(bell((v.local_time - case.local_now) % DAY / HOUR, 5) for v in recent)
    features = {
        f"newcomers_{span}": math.log1p(3 * sum(math.exp(-age / span) for age in ages))
        for span in (14, 90, 540)
    }
    features["known"] = 1
    features["idle_days"] = math.log1p((now - visits[-1].time) / DAY) if visits else 0
    features["busy_hour"] = (at_hour + 0.3) / (len(recent) + 2)
    features["busy_later"] = (later + 0.3) / (len(recent) + 2)
    features["returns"] = sum(visit not in firsts for visit in recent) / (len(recent) + 2)
    return features if visits else dict.fromkeys(features, 0)


def taste(case, place):
    factors = case.tables["taste"]["vectors"].astype(float)
    seen, features = factors[case.recent_places], {}
    for name, weights in case.weights.items():
        wanted = np.array(list(weights.values()))
        wanted /= np.linalg.norm(wanted)
        user = np.linalg.solve(seen.T @ seen + np.eye(seen.shape[1]), seen.T @ wanted)
        score = 0 if place in case.recent_places else factors[place] @ user
        features[f"score_{name}"] = math.asinh(30 * score)
    return features


def distance(case, place):
    km = {visited: case.km(place, visited) for visited in case.recent_places}
    features = {
        f"near_{1000 * width:.0f}m_{name}": sum(weights[p] * bell(km[p], width) for p in km)
        for width in (0.2, 0.7, 3, 12)
        for name, weights in case.weights.items()
    }
    squares, far = [apart**2 for apart in km.values()], 1e5
    features["from_last"], features["from_previous"] = [*squares, far][:2]
    features["from_nearest"] = min((km[p] ** 2 for p in km if p != place), default=far)
    return {name: math.log(value + 1e-3) for name, value in features.items()}


def text(case, place):
    return _similarity(case, place, case.tables["text"]["vectors"].astype(float))


def category(case, place):
    return _similarity(case, place, case.tables["category"]["vectors"].astype(float))


def _similarity(case, place, vectors):
    cosine = {visited: vectors[place] @ vectors[visited] for visited in case.recent_places}
    positive = {p: 0 if p == place else max(value, 0) for p, value in cosine.items()}
    features = {"highest": max(positive.values()), "last": cosine[case.last.place]}
    for name, weights in case.weights.items():
        features[f"cosine_{name}"] = sum(weights[p] * cosine[p] for p in cosine)
        features[f"cubed_cosine_{name}"] = sum(weights[p] * positive[p] ** 3 for p in cosine) ** 0.5

    visits, last = case.history[1:], vectors[case.last.place]
    at_hour = [bell(hours_apart(visit.local_time, case.local_now), 2) for visit in visits]
    after_alike = [max(vectors[before.place] @ last, 0) ** 3 for before in case.history[:-1]]
    for name, weights in (("this_hour", at_hour), ("what_follows", after_alike)):
        total = sum(w * cosine[visit.place] for w, visit in zip(weights, visits, strict=True))
        features[name] = total / (sum(weights) + 0.3)
    return features


def opinion(case, place):
    return {"mean": case.tables["opinion"]["means"][place]}


def covisits(case, place):
    others = [other for other in case.recent_places if other != place]
    shared = {other: case.shared(place, other) for other in others}
    size = {other: case.other_visitors[other] + 3 for other in [place, *others]}
    cosines = [
        sum(math.sqrt(25 / n) for n in shared[other]) / math.sqrt(size[place] * size[other])
        for other in others
    ]
    ranked, weights = sorted([0, 0, *cosines]), case.weights["ever"]
    features = {
        "highest_cosine": ranked[-1],
        "second_cosine": ranked[-2],
        "squared_cosines": sum(cosine**2 for cosine in cosines),
        "highest_share_going": max((len(shared[p]) / size[p] for p in others), default=0),
        "highest_share_coming": max((len(shared[p]) / size[place] for p in others), default=0),
        "sharing_one": sum(weights[other] for other in others if shared[other]),
        "sharing_two": sum(weights[other] for other in others if len(shared[other]) > 1),
    }
    return {name: math.log1p(300 * value) for name, value in features.items()}


def diffusion(case, place):
    return {f"step_{n}": math.log1p(1e6 * own[place]) for n, own in enumerate(case.diffused, 1)}


GROUPS = {
    group.__name__: group
    for group in (
        *(habit, crowd, moves, trend, taste, distance, text, category, opinion),
        *(covisits, diffusion),
    )
}
