import pytest

from ctxreplay.tuning.groups import Shape, group_numbers


def agents(*sizes):
    return [Shape(True, chars, 1) for chars in sizes]


@pytest.mark.parametrize(
    ("shapes", "numbers"),
    [
        (agents(1000, 1800, 3000, 5500, 10_000, 19_000), [1] * 6),
        (agents(1000, 900_000, 1200, 1500), [2, 1, 2, 2]),
        (agents(1000, 800_000, 900_000), [1, 1, 1]),
        ([*agents(5000, 6000), Shape(False, 4000, None)], [1, 1, 2]),
        ([*agents(5000, 6000), Shape(False, 4000, 1)], [1, 1, 1]),
    ],
    ids=["no gap", "one far longer", "one short", "a chat", "an agent that called no tool"],
)
def test_sessions_are_grouped_by_kind_and_by_gaps_in_length(shapes, numbers):
    assert group_numbers(shapes) == numbers
