"""Short display names for turns, blocks and policies."""

import re
from collections.abc import Sequence

from ctxreplay.engine.replay import Replay, once_a_session
from ctxreplay.model import Block, Kind, Session
from ctxreplay.text.json_values import as_object, as_text, dig, unpacked
from ctxreplay.text.phrases import counted, excerpt

_LONG_PATH_CHARS = 50
_SUBJECT_KEYS = ("file_path", "path", "filename", "command", "cmd", "url", "query", "pattern")
_WRAPPER = re.compile(r"\A\s*(?:<(\w+)>[^<\n]{0,12}</\1>\s*)+<\w+>(?!\s*</)")
"""Short fields, such as an exit code, that open all of an agent's results alike."""


def subject(call: Block) -> str:
    """The file, command or query that a tool call is about."""
    arguments = as_object(unpacked(call.text))
    for value in (*map(arguments.get, _SUBJECT_KEYS), *arguments.values()):
        if isinstance(value, list) and value and all(isinstance(word, str) for word in value):
            return " ".join(value)
        if isinstance(value, str) and value.strip():
            return value
    return call.text


def short_subject(text: str, max_chars: int) -> str:
    """A path is cut at its start, since its end is what tells it from others."""
    if "/" not in text or len(text.split()) > 1 or "://" in text:
        return excerpt(text, max_chars)
    if len(text) > _LONG_PATH_CHARS:
        text = "/".join(["…", *text.split("/")[-3:]])
    return text if len(text) <= max_chars else "…" + text[1 - max_chars :]


def gist(block: Block, blocks: Sequence[Block], max_chars: int = 60) -> str:
    """What a block is about: a tool's subject, or its first words."""
    call = blocks[block.call] if block.call is not None else block
    if call.kind is Kind.TOOL_CALL:
        return short_subject(subject(call), max_chars)
    if block.kind is Kind.TOOL_DEFINITION:
        return excerpt(as_text(dig(unpacked(block.text), "description") or block.text), max_chars)
    if block.kind is Kind.TOOL_RESULT and (output := _WRAPPER.sub("", block.text)).strip():
        return excerpt(output, max_chars)
    return excerpt(block.text, max_chars) or "(no text in the log)"


def block_name(block: Block, blocks: Sequence[Block], max_chars: int = 60) -> str:
    """ "user: Where is my order?", "Bash result: git status"."""
    lead = f"{block.tool} {block.kind.removeprefix('tool_')}" if block.tool else block.label
    return f"{lead}: {gist(block, blocks, max(20, max_chars - len(lead)))}"


def settings(replay: Replay) -> str:
    """Enough of a policy to tell it from the preset that it began as."""
    policy, limit = replay.policy, replay.limit.tokens
    if policy.baseline:
        return policy.name
    if policy.trimmers:
        given = "; ".join(one.variation for one in policy.trimmers if not one.runs_code)
        return f"{policy.name} ({given})" if given else policy.name
    kinds, facts = [strategy.kind for strategy in policy.strategies], []
    if kinds != [policy.name]:
        facts.append(" + ".join(kinds) or "no strategy")
    if policy.budget.room is not None:
        facts.append(f"room for {policy.budget.room:,} tokens")
    elif limit is not None:
        facts.append(f"a budget of {limit:,} tokens")
    facts += (f"{share:.0%} for {name}" for name, share in policy.budget.allocation.items())
    if policy.pins:
        facts.append(counted(len(policy.pins), "pin"))
    return f"{policy.name} ({', '.join(facts)})" if facts else policy.name


@once_a_session
def turn_names(replay: Replay) -> list[str]:
    return [turn_name(replay, turn.number) for turn in replay.session.turns]


def turn_name(replay: Replay, turn: int) -> str:
    """By the request that it answers, or else the tool whose result it reads."""
    delta, blocks = replay.delta(turn), replay.session.blocks
    new = [blocks[at] for at in reversed(delta.fresh)]
    wanted = (Kind.USER, Kind.TOOL_RESULT, Kind.DOCUMENT)
    block = next((block for kind in wanted for block in new if block.kind is kind), None)
    agent = f"[{delta.turn.agent}] " if delta.turn.agent else ""
    if block is None:
        return agent + "(no new message)"
    return agent + (f"{block.tool}: " if block.tool else "") + gist(block, blocks, 70)


def user_noun(session: Session) -> str:
    """Whoever gives an agent with tools its orders need not be a customer."""
    return "user" if any(block.kind is Kind.TOOL_CALL for block in session.blocks) else "customer"
