import math
from itertools import combinations

import numpy as np
import pytest

from nearkin import InputError
from nearkin.search import build_index
from nearkin.trace import trace_search
from nearkin.trace.geometry import smallest_ball

SEVEN = [(3, 7), (2, 6), (7, 5), (0, 5), (1, 8), (5, 4), (6, 7)]
TREES = [{"split": "alternate"}, {"split": "variance"}, {"index": "ball"}]


@pytest.mark.parametrize("numbers", [[3, 5, 7, 2, 4, 6, 1], [1, 2, 3, 4, 5, 6, 7]])
def test_the_walk_through_seven_numbers(numbers):
    trace = trace_search(numbers, 2.1)
    assert trace.visited == [(4,), (2,), (3,)]
    assert numbers[trace.neighbors[0].position] == 2


def test_the_walk_through_seven_points():
    trace = trace_search(SEVEN, (5, 5.5))
    assert trace.visited == [(3, 7), (7, 5), (6, 7), (5, 4)]
    assert [step.action for step in trace.steps][-3:] == ["backtrack", "visit", "prune"]
    assert (trace.neighbors, trace.saved) == (((1.5, 5),), 3)
    assert [each.position for each in trace_search(SEVEN, (5, 5.5), k=7).neighbors] == [5, 6, 2, 0, 1, 4, 3]


def awkward_points(random):
    shape = random.integers(2, 45), random.choice([1, 2, 2, 3, 9, 20])
    cells = [
        random.normal(size=shape),
        random.integers(0, 3, shape) * 1.0,  # ties and copies
        random.integers(0, 8, shape) / 10,  # ties that rounding may break
        1.7e9 + random.integers(0, 9, shape),
        random.integers(0, 4, shape) * 1e-200,
        random.normal(size=shape) * 1e140,
    ][random.integers(6)]
    return cells[1:], cells[0]


@pytest.mark.parametrize("tree", TREES, ids=str)
def test_every_trace_ends_on_the_engines_answer(tree):
    for seed in range(300):
        random = np.random.default_rng(seed)
        points, query = awkward_points(random)
        engine, k = build_index(points), int(random.integers(1, len(points) + 1) if seed % 2 else 1)
        (distances,), (rows,) = engine.nearest([query], k)
        nearest = trace_search(points, query, k=k, **tree)
        assert nearest.neighbors == tuple(zip(distances, rows, strict=True)), seed

        matches = engine.within([query], distances[-1])
        within = trace_search(points, query, radius=distances[-1], **tree)
        assert within.neighbors == tuple(zip(matches.distances, matches.rows, strict=True)), seed
        for trace in (nearest, within):
            pruned = sum(step.node.size for step in trace.steps if step.action == "prune")
            assert len(trace.visited) + pruned == len(points)


@pytest.mark.parametrize("tree", TREES, ids=str)
def test_a_search_in_the_plane_prunes_most_points(tree):
    points = np.random.default_rng(0).random((1000, 2))
    assert trace_search(points, (0.5, 0.5), **tree).saved > 900


def test_the_variance_picks_the_axis():
    points = [(1, 10 * at) for at in range(7)]
    root = trace_search(points, (0, 0), split="variance").root
    assert {node.axis for node, _ in root.descendants() if node.children} == {1}


def test_a_ball_is_split_at_its_two_farthest_points():
    root = trace_search(np.random.default_rng(1).random((40, 2)), (0, 0), index="ball").root
    left, right = ([node.point for node, _ in child.descendants()] for child in root.children)
    first, second = sorted(max(combinations(left + right, 2), key=lambda pair: math.dist(*pair)))
    assert all(math.dist(point, first) <= math.dist(point, second) for point in left)
    assert all(math.dist(point, first) >= math.dist(point, second) for point in right)


def smallest_radius(points):
    """The centre is midway between two points, or equally far from three."""
    centres = [(a + b) / 2 for a, b in combinations(points, 2)]
    for a, b, c in combinations(points, 3):
        if abs(np.linalg.det([b - a, c - a])) > 1e-9:
            centres.append(np.linalg.solve([2 * (b - a), 2 * (c - a)], [b @ b - a @ a, c @ c - a @ a]))
    return min(np.linalg.norm(points - centre, axis=1).max() for centre in centres)


def test_balls_are_the_smallest():
    for seed in range(60):
        random = np.random.default_rng(seed)
        points = random.integers(0, 4, (8, 2)) * 1.0 if seed % 2 else random.normal(size=(8, 2))
        least = smallest_radius(points)
        assert smallest_ball([tuple(point) for point in points]).radius == pytest.approx(least, rel=1e-9)
        assert smallest_ball([(*point, 1.0) for point in points]).radius <= 1.1 * least


def test_identical_points_make_no_deep_tree():
    trace = trace_search(np.ones((1000, 2)), (1, 1), k=3, index="ball")
    assert [each.position for each in trace.neighbors] == [0, 1, 2]
    assert max(depth for _, depth in trace.root.descendants()) < 12


@pytest.mark.parametrize(
    ("points", "query", "options", "message"),
    [
        (np.zeros(1001), 0, {}, "at most 1,000 rows"),
        ([], 0, {}, "one or more rows"),
        (SEVEN, 5, {}, "1 number"),
        (SEVEN, (5, math.nan), {}, "no blank"),
        (["a"], 0, {}, "must be numbers"),
        ([2**60 + 1], 0, {}, "rounded"),
        (SEVEN, (5, 5), {"k": 8}, "from 1 to 7"),
        (SEVEN, (5, 5), {"k": 1, "radius": 1}, "not both"),
        (SEVEN, (5, 5), {"radius": -1}, "from 0"),
        (SEVEN, (5, 5), {"index": "ball", "split": "variance"}, "farthest"),
        (SEVEN, (5, 5), {"names": ["x"]}, "2 names"),
    ],
)
def test_bad_input(points, query, options, message):
    with pytest.raises(InputError, match=message):
        trace_search(points, query, **options)
