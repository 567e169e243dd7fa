"""Laying a recorded request over the one it continues.

The difference shows what the application added, dropped, rewrote, summarised, or supplied for one
call only.
"""

import re
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, NamedTuple

from ctxreplay.model import FIXED_KINDS, Block, Compaction, Kind, Spans, Turn, spans
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.wire.message import Message, Part

_SAYS_SUMMARY = re.compile(
    r"summary (of|so far)|^\W*(\w+ )?summary\b|conversation so far|(earlier|previous) conversation",
    re.IGNORECASE,
)
_SUPPLIED = (Kind.DOCUMENT, Kind.MEMORY)
_MODEL_KINDS = (Kind.ASSISTANT, Kind.REASONING, Kind.TOOL_CALL, Kind.TOOL_RESULT)


class Sent(NamedTuple):
    """A part of a request, with a number that equal content shares."""

    message: Message
    part: Part
    key: int


def reads_as_summary(part: Part) -> bool:
    plain = part.kind in (Kind.SYSTEM, Kind.USER, Kind.ASSISTANT)
    return part.kind is Kind.SUMMARY or (plain and bool(_SAYS_SUMMARY.search(part.text[:120])))


def align(
    builder: SessionBuilder, keys: list[int], parent: Turn | None, sent: list[Sent]
) -> tuple[Spans, dict[str, Any]]:
    """Adds the request's new blocks. Returns its prompt, and the fields that say what changed."""
    blocks = builder.blocks
    old = list(spans.positions(parent.prompt + parent.reply)) if parent else []
    old_keys, new_keys = [keys[at] for at in old], [item.key for item in sent]
    if parent and old and old_keys == new_keys[: len(old)] and _only_adds(sent, len(old)):
        return _appended(builder, keys, parent, sent[len(old) :])
    same, in_place_of = _match(old_keys, new_keys)
    kept = {old[i] for i in same.values()}
    gone = [at for at in old if at not in kept]
    before = builder.turns[parent.continues - 1].prompt if parent and parent.continues else ()
    recent = set(spans.without(parent.prompt, before)) if parent else set()
    lost_history = any(blocks[at].kind not in (*FIXED_KINDS, Kind.REASONING) for at in gone)
    history_ends = max((j for j, i in same.items() if _is_history(blocks[old[i]])), default=None)
    fixed = {keys[at]: at for at in builder.fixed if at not in kept}

    prompt: Spans = ()
    numbers = {id(sent[j].message): blocks[old[i]].message for j, i in same.items()}
    known, summarised, stood_in = len(blocks), False, set()
    for j, (message, part, key) in enumerate(sent):
        at = old[same[j]] if j in same else fixed.pop(key, None)
        if at is None:
            is_inside = history_ends is None or j < history_ends
            if lost_history and is_inside and reads_as_summary(part):
                part, summarised = part._replace(kind=Kind.SUMMARY), True
            others = (old[i] for i in in_place_of.get(j, ()) if old[i] not in stood_in)
            original = next((o for o in others if _may_stand_for(part, blocks[o])), None)
            if original is not None and (part.call_id or (history_ends is not None and is_inside)):
                stood_in.add(original)
            if original not in stood_in or (original in recent and not part.call_id):
                original = None
            if id(message) not in numbers:
                numbers[id(message)] = builder.next_message()
            at = builder.add_block(part, message, numbers[id(message)], prompt, original)
            keys.append(key)
        prompt = spans.extended(prompt, [at])
    if parent is None:
        return prompt, {}

    oldest_kept = min((at for at in kept if _is_history(blocks[at])), default=len(blocks))
    replaced = [
        at
        for at in gone
        if at in recent and blocks[at].kind not in _MODEL_KINDS and not summarised
        if blocks[at].kind in _SUPPLIED or at in stood_in or at > oldest_kept
    ]
    staying = {blocks[at].message for at in kept}
    replaced += (
        at
        for at in spans.positions(parent.prompt)
        if blocks[at].kind is Kind.REASONING and at not in kept and blocks[at].message in staying
    )
    return prompt, {
        "continues": parent.number,
        "compaction": Compaction() if summarised else None,
        "replaced": spans.spanning(replaced),
        "unsent": _unsent_reply(blocks, parent, kept, known),
    }


def _only_adds(sent: list[Sent], known: int) -> bool:
    """Whether what follows the known parts is whole messages of history."""
    new = sent[known:]
    is_split = bool(new) and new[0].message is sent[known - 1].message
    return not is_split and not any(item.part.kind in FIXED_KINDS for item in new)


def _appended(
    builder: SessionBuilder, keys: list[int], parent: Turn, new: list[Sent]
) -> tuple[Spans, dict[str, Any]]:
    prompt = spans.extended(parent.prompt, spans.positions(parent.reply))
    for _, items in groupby(new, key=lambda item: id(item.message)):
        number = builder.next_message()
        for message, part, key in items:
            prompt = spans.extended(prompt, [builder.add_block(part, message, number, prompt)])
            keys.append(key)
    return prompt, {"continues": parent.number}


def _match(old: list[int], new: list[int]) -> tuple[dict[int, int], dict[int, range]]:
    """For each new position, its equal among the old, or else the old ones in its place."""
    prefix = 0
    while prefix < min(len(old), len(new)) and old[prefix] == new[prefix]:
        prefix += 1
    same = {i: i for i in range(prefix)}
    in_place_of: dict[int, range] = {}
    matcher = SequenceMatcher(None, old[prefix:], new[prefix:], autojunk=False)
    for change, *bounds in matcher.get_opcodes():
        old_start, old_stop, new_start, new_stop = (prefix + bound for bound in bounds)
        if change == "equal":
            same.update(zip(range(new_start, new_stop), range(old_start, old_stop), strict=True))
        elif change == "replace":
            in_place_of |= dict.fromkeys(range(new_start, new_stop), range(old_start, old_stop))
    return same, in_place_of


def _is_history(block: Block) -> bool:
    return block.kind not in FIXED_KINDS


def _may_stand_for(part: Part, block: Block) -> bool:
    alike = part.kind is block.kind and part.call_id == block.call_id
    return alike and part.kind not in (*FIXED_KINDS, *_SUPPLIED, Kind.SUMMARY)


def _unsent_reply(blocks: list[Block], parent: Turn, kept: set[int], known: int) -> Spans:
    """The continued turn's words, if the application never sent them back in any form."""
    reply = [at for at in spans.positions(parent.reply) if blocks[at].kind is not Kind.REASONING]
    if any(at in kept or blocks[at].kind is Kind.TOOL_CALL for at in reply):
        return ()
    reworded = any(block.kind is Kind.ASSISTANT for block in blocks[known:])
    return () if reworded else spans.spanning(reply)
