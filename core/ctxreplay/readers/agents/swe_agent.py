"""Reader for SWE-agent trajectories. Its history processors decide what was sent."""

import math
from collections.abc import Iterator

from ctxreplay.model import Kind, Session
from ctxreplay.readers.apis.call_log import outcome_tags
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.text.json_values import Object, as_list, as_name, as_object, dig, objects, unpacked
from ctxreplay.wire.message import Message, Part
from ctxreplay.wire.parts import is_message, read_message, read_parts
from ctxreplay.wire.usage import count

_FOLLOWED = ("last_n_observations", "default", "cache_control", "tag_tool_call_observations")
_EARLY_PRICES = {
    "gpt-4": (30, 60),
    "gpt-4-turbo": (10, 30),
    "gpt-4o": (5, 15),
    "gpt-4o-mini": (0.15, 0.6),
    "claude-3-opus": (15, 75),
    "claude-3-5-sonnet": (3, 15),
}
"""Dollars for a million tokens in and out, as versions before 1.0 charged. Those name no model."""


def _is_run(entry: Object) -> bool:
    return "trajectory" in entry and any(map(is_message, as_list(entry.get("history"))))


def _runs(log: LogFile) -> list[tuple[str, Object]]:
    """A run with retries holds a trajectory for each attempt."""
    runs = []
    for place, row in log.rows:
        attempts = enumerate(objects(row.get("attempts")))
        runs += [(f"{place} attempts[{i}]", row | one) for i, one in attempts] or [(place, row)]
    return runs


def _read(log: LogFile) -> Iterator[Session]:
    for place, run in _runs(log):
        if _is_run(run):
            yield _session(run, place)
        else:
            log.notes.append(f"Skipped {place.strip()}: it holds no history.")


def _session(run: Object, place: str) -> Session:
    builder, config = SessionBuilder(), as_object(unpacked(run.get("replay_config")))
    agent, info = as_object(config.get("agent")), as_object(run.get("info"))
    processors = objects(agent.get("history_processors") or [agent.get("history_processor")])
    queries = {
        len(q): q for step in objects(run["trajectory"]) if (q := objects(step.get("query")))
    }
    history: list[Object] = []
    firsts: list[int] = []
    has_calls = False  # without function calling, output comes back as the user's message
    for i, raw in enumerate(run["history"]):
        source = f"{place} history[{i}]".strip()
        if not is_message(raw):
            builder.notes.append(f"Skipped {source}: it is not a message with a role.")
            continue
        message = _message(raw, source, is_output=bool(builder.turns) and not has_calls)
        has_calls |= message.holds(Kind.TOOL_CALL)
        is_turn = message.role == "assistant" and not raw.get("is_demo")
        if is_turn:
            query = queries.get(len(history))
            for n, text in (_differences(history, query) or _elided(history, processors)).items():
                if builder.blocks[firsts[n]].text != text:
                    firsts[n] = builder.shorten(firsts[n], text)
        history.append(raw)
        firsts.append(builder.say(message, is_turn=is_turn)[0])
    if not queries:
        builder.notes += _doubts(processors, is_configured=bool(agent))
    return builder.build(
        as_name(dig(config, "problem_statement", "id")),
        as_name(dig(agent, "model", "name")) or _model_by_cost(info, builder.notes),
        tags=outcome_tags(info),
    )


def _message(raw: Object, source: str, is_output: bool) -> Message:
    message = read_message({"tool_call_id": dig(raw, "tool_call_ids", 0)} | raw, source)
    if raw.get("is_demo") and message.role != "system":
        message.parts = [Part(Kind.DOCUMENT, part.text) for part in message.parts]
    return message.recast(Kind.USER, Kind.TOOL_RESULT) if is_output else message


def _text(raw: Object) -> str:
    return "\n".join(part.text for part in read_parts(raw.get("content"), Kind.TOOL_RESULT))


def _differences(history: list[Object], query: list[Object] | None) -> dict[int, str]:
    """Newer versions record each step's request."""
    pairs = enumerate(zip(history, query or (), strict=False))
    changed = ((n, a, b) for n, (a, b) in pairs if a.get("content") != b.get("content"))
    return {n: _text(sent) for n, held, sent in changed if _text(held) != _text(sent)}


def _elided(history: list[Object], processors: list[Object]) -> dict[int, str]:
    """What `last_n_observations` sends in place of old output. The first one is the task."""
    elided = {}
    for rule in (rule for rule in processors if rule.get("type") == "last_n_observations"):
        seen = [
            n
            for n, raw in enumerate(history)
            if raw.get("message_type") == "observation" and not raw.get("is_demo")
        ]
        old = len(seen) - len(seen) % (count(rule, "polling") or 1) - count(rule, "n")
        keep = as_list(rule.get("always_keep_output_for_tags", ["keep_output"]))
        remove = as_list(rule.get("always_remove_output_for_tags", ["remove_output"]))
        for rank, n in enumerate(seen):
            tags = as_list(history[n].get("tags"))
            is_old = 0 < rank < old and not any(tag in keep for tag in tags)
            if is_old or any(tag in remove for tag in tags):
                lines = len(_text(history[n]).splitlines())
                elided[n] = f"Old environment output: ({lines} lines omitted)"
    return elided


def _doubts(processors: list[Object], is_configured: bool) -> list[str]:
    if not is_configured:
        return ["The log does not say whether old output was left out, so prompts hold all of it."]
    return [
        f"The history processor {rule.get('type')} is not followed, so prompts may be too long."
        for rule in processors
        if rule.get("type") not in _FOLLOWED
    ]


def _model_by_cost(info: Object, notes: list[str]) -> str | None:
    stats = as_object(info.get("model_stats"))
    cost = stats.get("instance_cost")
    for model, (sent, received) in _EARLY_PRICES.items():
        priced = sent * count(stats, "tokens_sent") + received * count(stats, "tokens_received")
        if priced and isinstance(cost, float) and math.isclose(cost * 1e6, priced, rel_tol=1e-6):
            notes.append(f"The log names no model. Its cost matches the prices of {model}.")
            return model
    return None


READER = Reader("swe-agent", lambda log: any(_is_run(run) for _, run in _runs(log)), _read)
