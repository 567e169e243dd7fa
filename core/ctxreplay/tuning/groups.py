"""Telling unlike sessions apart, since one budget cannot suit both a short chat and a long run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ctxreplay.model import FIXED_KINDS, InputError, Kind, Session
from ctxreplay.text.phrases import counted

_TOOL_KINDS = (Kind.TOOL_DEFINITION, Kind.TOOL_CALL, Kind.TOOL_RESULT)
_LEAST_GAP, _LEAST_RATIO = 2, 8
"""Sessions are split at a doubling of length, if one side's median is 8 times the other's."""
_FEWEST_SHORT = 3
"""Fewer short sessions stay with the long ones, whose policy leaves them alone."""


class Shape(NamedTuple):
    """What sessions are grouped by. It holds no text."""

    has_tools: bool
    chars: int
    system: int | None
    """A hash of its system prompt."""

    @classmethod
    def of(cls, session: Session) -> "Shape":
        blocks = session.blocks
        return cls(
            any(block.kind in _TOOL_KINDS for block in blocks),
            1 + sum(len(block.text) for block in blocks if block.kind not in FIXED_KINDS),
            next((hash(block.text) for block in blocks if block.kind is Kind.SYSTEM), None),
        )

    @property
    def bucket(self) -> tuple[bool, int]:
        """Equal only for sessions that are much alike."""
        return self.has_tools, self.chars.bit_length()


def group_numbers(shapes: Sequence[Shape]) -> list[int]:
    """From 1, for the group with the most text. An agent's session that used no tool is no chat."""
    agents = {shape.system for shape in shapes if shape.has_tools} - {None}
    families: dict[bool, list[int]] = {}
    for i in sorted(range(len(shapes)), key=lambda i: shapes[i].chars):
        families.setdefault(shapes[i].has_tools or shapes[i].system in agents, []).append(i)
    groups = [group for family in families.values() for group in _by_length(family, shapes)]
    groups.sort(key=lambda group: -sum(shapes[i].chars for i in group))
    number_of = {i: number for number, group in enumerate(groups, 1) for i in group}
    return [number_of[i] for i in range(len(shapes))]


def check_group(number: int, groups: int) -> None:
    if number > groups:
        raise InputError(
            f"There is no group {number}: the sessions form {counted(groups, 'group')}."
        )


def _by_length(members: list[int], shapes: Sequence[Shape]) -> list[list[int]]:
    chars = np.array([shapes[i].chars for i in members])
    gaps = chars[1:] / chars[:-1]
    for cut in (np.argsort(-gaps, kind="stable") + 1).tolist():
        if gaps[cut - 1] < _LEAST_GAP:
            break
        if cut >= _FEWEST_SHORT and np.median(chars[cut:]) >= _LEAST_RATIO * np.median(chars[:cut]):
            return _by_length(members[:cut], shapes) + _by_length(members[cut:], shapes)
    return [members]
