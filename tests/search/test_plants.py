"""A plant must not show. Each way of looking for it is also tried where it does work."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest

from pytest_unbenchmaxxed._families import FAMILIES
from pytest_unbenchmaxxed._families.search import boards, cables
from tests.support.search import family_named


def drawn(name, seed, level, **fixed):
    family, rng = family_named(name), random.Random(seed)
    rules = family.draw(rng)._replace(**fixed)
    return rules, *family.plant(rules, family.sizes[level], rng)


def auc(labels, values):
    """The chance that a planted fact has a higher value than another."""
    labels, values = np.array(labels, dtype=bool), np.array(values, dtype=float)
    others = np.sort(values[~labels])
    below = np.searchsorted(others, values[labels], "left") + np.searchsorted(others, values[labels], "right")
    return below.mean() / 2 / len(others)


def clues(name, rules, given, plant):
    """Facts that may hold in the plant, each with cheap statistics of the instance."""
    pairs = list(itertools.combinations(range(min(len(plant), 120)), 2))
    if name == "surveys":
        degree = Counter(site for sites in given["offers"] for site in sites)
        for at, sites in enumerate(given["offers"]):
            weights = (sum(given["values"][s] for s in sites), sum(degree[s] for s in sites))
            yield plant[at], (at, len(sites), sum(sites), sites[-1] - sites[0], *weights)
    elif name == "meetings":
        for at, (length, people) in enumerate(given["meetings"]):
            yield 2 * plant[at] + length < given["day"], (at, length, len(people), people[0], sum(people))
    elif name == "trucks":
        sizes = list(map(sum, given["crates"]))
        for a, b in pairs:
            yield plant[a] == plant[b], (b - a, a + b, sizes[a] + sizes[b], abs(sizes[a] - sizes[b]))
    elif name == "cables":
        for a, b in pairs:
            ends = abs(given["orders"][a][0] - given["orders"][b][0])
            yield plant[a][0] == plant[b][0], (b - a, a + b, ends, len(plant[a][1]) + len(plant[b][1]))
    else:
        degree = Counter(end for link in given.get("links") or given["wires"] for end in link[:2])
        for a, b in pairs:
            near = name == "boards" and boards.distance(rules, given["shape"], plant[a], plant[b]) <= 2
            gap = abs(degree[a] - degree[b])
            yield near or plant[a] == plant[b], (b - a, a + b, (b - a) % 10, degree[a] + degree[b], gap)


def aucs(name, change=lambda given, plant: None):
    found = []
    for seed in range(8 if name in ("surveys", "meetings") else 2):
        rules, given, plant = drawn(name, seed, 2)
        change(given, plant)
        labels, statistics = zip(*clues(name, rules, given, plant), strict=True)
        found.append([auc(labels, column) for column in zip(*statistics, strict=True)])
    return list(np.mean(found, axis=0))


@pytest.mark.parametrize("name", FAMILIES["search"])
def test_ids_order_sizes_and_degrees_do_not_predict_the_plant(name):
    found = aucs(name)
    assert found == pytest.approx([0.5] * len(found), abs=0.05)


def test_a_plant_that_was_not_shuffled_would_show():
    assert min(aucs("trucks", lambda given, plant: plant.sort())) < 0.2


def test_people_who_have_just_met_do_not_meet_again_more_than_by_chance():
    labels, shared = [], []
    for seed in range(3):
        _, given, plant = drawn("meetings", seed, 2)
        for (a, (length, one)), (b, (_, other)) in itertools.permutations(enumerate(given["meetings"]), 2):
            if both := len({*one} & {*other}):
                labels.append(plant[a] + length == plant[b])
                shared.append(both)
    assert auc(labels, shared) == pytest.approx(0.5, abs=0.04)


def position_explained(given, plant):
    """The share of the variance of the parts' places that the wiring's lowest eigenvectors explain."""
    wired = np.zeros((len(plant), len(plant)))
    for a, b, _ in given["wires"]:
        wired[a, b] = wired[b, a] = 1
    lowest = np.linalg.eigh(np.diag(wired.sum(axis=0)) - wired)[1][:, 1 : 1 + 2 * len(given["shape"])]
    waves = np.exp(2j * np.pi * np.array(plant) / given["shape"])
    return (abs(lowest.T @ waves) ** 2).sum() / waves.size


@pytest.mark.heavy
@pytest.mark.parametrize("board", ["flat", "diagonal", "solid"])
def test_eigenvectors_do_not_give_a_board_back(board):
    rules, given, plant = drawn("boards", 0, 4, board=board)
    assert position_explained(given, plant) < 0.5
    part_at = {tuple(cell): part for part, cell in enumerate(plant)}
    near = [
        [part, part_at[other], 1]
        for part, at in enumerate(plant)
        for other in boards.beside(rules, given["shape"], at)
    ]
    given["wires"] += random.Random(0).sample(near, 3 * len(plant))
    assert position_explained(given, plant) > 0.85


def propagate_cover(options, optional=lambda item: False):
    """Belief propagation with reinforcement for exact cover. Gives the share of items that end up right."""
    number = {item: at for at, item in enumerate({item: 0 for items in options for item in items})}
    option, item = np.array([(at, number[each]) for at, items in enumerate(options) for each in items]).T
    slack = np.array([1.0 if optional(each) else 1e-9 for each in number])
    bias = np.random.default_rng(0).normal(0, 0.1, len(options))
    message, belief = np.zeros(len(item)), np.zeros(len(options))
    for step in range(800):
        belief = np.clip(bias + np.bincount(option, message) + step / 1000 * belief, -40, 40)
        odds = np.exp(np.clip(belief[option] - message, -30, 15))
        others = np.maximum(np.bincount(item, odds)[item] - odds, 0)
        message = 0.8 * message - 0.2 * np.log(others + slack[item])
    covered = np.bincount(item, belief[option] > 0)
    return np.mean(covered[slack < 1] == 1) * np.mean(covered[slack == 1] <= 1 if max(slack) == 1 else 1)


def offers(level, **fixed):
    return drawn("surveys", level, level, need=1, surcharge=0, **fixed)[1]["offers"]


def bookings(level):
    _, given, _ = drawn("meetings", level, level)
    return [
        [at, *((person, start + hour) for person in people for hour in range(length))]
        for at, (length, people) in enumerate(given["meetings"])
        for start in range(given["day"] - length + 1)
    ]


def layings(level):
    """Each order in each lane, on each of its shortest routes."""
    rules, given, _ = drawn("cables", level, level, network="rings")
    near, options = cables.neighbours(given), []
    for at, (a, b, *_) in enumerate(given["orders"]):
        hops, routes = cables.hops_from(near, b), [[a]]
        for left in reversed(range(hops[a])):
            routes = [[*route, each] for route in routes for each in near[route[-1]] if hops[each] == left]
        for lane, route in itertools.product(range(rules.lanes), routes):
            options.append([at, *((lane, place) for place in cables.places(rules, route))])
    return options


@pytest.mark.heavy
@pytest.mark.parametrize("level", [3, 5])
def test_belief_propagation_finds_no_exact_cover(level):
    assert propagate_cover(offers(level)) < 0.95
    assert propagate_cover(bookings(level)) < 0.95
    assert propagate_cover(layings(level), optional=lambda item: isinstance(item, tuple)) < 1
    assert propagate_cover(offers(level, offers_a_site=3)) == 1


def propagate_channels(rules, given):
    """Belief propagation with reinforcement, a mast at a time. Gives the number of links that clash."""
    count, links, rng = rules.channels, given["links"], np.random.default_rng(0)
    source, target = np.array([link[:2] for link in links] + [link[1::-1] for link in links]).T
    barred = np.array([link[-1] if rules.barred else [0] for link in links])
    clashing = (np.arange(count)[:, None] + np.concatenate([barred, -barred])[:, None, :]) % count
    back = np.roll(np.arange(len(source)), len(links))
    outgoing = [np.flatnonzero(source == mast) for mast in range(given["masts"])]
    message, belief = rng.normal(0, 0.05, (len(source), count)), np.zeros((given["masts"], count))
    for step in range(120):
        for mast, edges in enumerate(outgoing):
            heard = message[back[edges]]
            belief[mast] = step / 400 * belief[mast] + heard.sum(axis=0)
            chance = np.exp(belief[mast] - belief[mast].max() - heard)
            chance /= chance.sum(axis=1, keepdims=True)
            message[edges] = np.log(
                1.01 - chance[np.arange(len(edges))[:, None, None], clashing[edges]].sum(axis=2)
            )
    channel = belief.argmax(axis=1)
    return (clashing[np.arange(len(source)), channel[target]] == channel[source][:, None]).sum() // 2


@pytest.mark.heavy
@pytest.mark.parametrize("barred", [0, 2])
def test_belief_propagation_finds_no_channels(barred, monkeypatch):
    for level in (3, 6):
        assert (
            propagate_channels(*drawn("channels", level, level, barred=barred, channels=9 + 2 * barred)[:2])
            > 10
        )
    monkeypatch.setattr("pytest_unbenchmaxxed._families.search.channels.links_a_mast", lambda rules: 90)
    assert propagate_channels(*drawn("channels", 3, 3, barred=barred, channels=9 + 2 * barred)[:2]) == 0
