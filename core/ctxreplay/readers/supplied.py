"""Adding what the user supplies to a session: an end user, a model, a prompt or tools."""

from dataclasses import replace
from itertools import takewhile

from ctxreplay.model import Kind, Session, Spans, spans
from ctxreplay.readers.builder import SessionBuilder
from ctxreplay.readers.options import ImportOptions
from ctxreplay.text.json_values import as_text
from ctxreplay.wire.message import TOOLS_ROLE, Message, Part

_SUPPLIED = "supplied on import"


def amend(session: Session, options: ImportOptions) -> Session:
    """Adds what the user supplied. What the log records wins, but for the window."""
    if options.window:
        session = replace(session, window=options.window)
    if (user := (options.end_user or "").strip()) and user != session.user_id:
        has_own = session.user_id
        session = _keeping_own(session, "end user") if has_own else replace(session, user_id=user)
    if options.model:
        session = _with_model(session, options.model)
    if options.system and not options.system.isspace():
        prompt = Message("system", [Part(Kind.SYSTEM, options.system)], source=_SUPPLIED)
        session = _with_opening(session, prompt, "system prompt")
    if tools := list(options.tools) or _stand_in(options.tool_tokens):
        session = _with_opening(session, Message(TOOLS_ROLE, tools, source=_SUPPLIED), "tools")
    return session


def _stand_in(tokens: int | None) -> list[Part]:
    if not tokens:
        return []
    tool = {"name": "supplied_tools", "description": f"Stands for {tokens:,} tokens of tools."}
    return [Part(Kind.TOOL_DEFINITION, as_text(tool), tool["name"], tokens=tokens)]


def _with_model(session: Session, model: str) -> Session:
    if session.model:
        return session if session.model == model else _keeping_own(session, "model")
    turns = tuple(replace(turn, model=turn.model or model) for turn in session.turns)
    return replace(session, model=model, turns=turns)


def _keeping_own(session: Session, what: str) -> Session:
    note = f"Kept the log's own {what} in place of what was supplied."
    return replace(session, notes=(*session.notes, note))


def _with_opening(session: Session, message: Message, what: str) -> Session:
    """Puts a message at the start of every prompt, after any system prompt."""
    old, count = session.blocks, len(message.parts)
    if any(block.kind is message.parts[0].kind for block in old):
        return _keeping_own(session, what)
    builder, number = SessionBuilder(), max(block.message for block in old) + 1
    for part in message.parts:
        builder.add_block(part, message, number, ())

    def system_prompt(held: Spans) -> list[int]:
        return list(takewhile(lambda at: old[at].kind is Kind.SYSTEM, spans.positions(held)))

    gap = len(system_prompt(((0, len(old)),)))

    def moved(at: int | None) -> int | None:
        return at if at is None or at < gap else at + count

    def shifted(held: Spans) -> Spans:
        runs = (
            run
            for start, stop in held
            for run in ((start, min(stop, gap)), (max(start, gap) + count, stop + count))
        )
        return tuple((start, stop) for start, stop in runs if start < stop)

    def opened(prompt: Spans) -> Spans:
        lead = system_prompt(prompt)
        rest = spans.after(prompt, len(lead))
        return spans.joined((*shifted(spans.spanning(lead)), (gap, gap + count), *shifted(rest)))

    blocks = [replace(b, call=moved(b.call), rewrites=moved(b.rewrites)) for b in old]
    turns = (
        replace(
            turn,
            prompt=opened(turn.prompt),
            reply=shifted(turn.reply),
            replaced=shifted(turn.replaced),
            unsent=shifted(turn.unsent),
        )
        for turn in session.turns
    )
    return replace(
        session, blocks=(*blocks[:gap], *builder.blocks, *blocks[gap:]), turns=tuple(turns)
    )
