"""Reader for Zendesk tickets (comments, audits and ticket events) and Zendesk Chat."""

from collections.abc import Iterator

from ctxreplay.model import Session
from ctxreplay.readers.logfile import LogFile, Reader
from ctxreplay.readers.options import Side, folded
from ctxreplay.readers.transcripts import dialogue, json_shapes
from ctxreplay.readers.transcripts.dialogue import Conversation, Line
from ctxreplay.readers.transcripts.markup import plain_text
from ctxreplay.text.json_values import (
    Object,
    as_list,
    as_name,
    as_object,
    as_text,
    dig,
    first,
    objects,
)
from ctxreplay.text.times import as_time

_ROLES = {"end-user": Side.CUSTOMER, "agent": Side.AGENT, "admin": Side.AGENT}
_LISTS = ("comments", "audits", "ticket_events")


def _is_comment(raw: Object) -> bool:
    return "author_id" in raw and "public" in raw and bool(raw.keys() & {"body", "html_body"})


def _comments(row: Object, place: str) -> Iterator[tuple[str, Object]]:
    """Each comment, with the ticket and the time of the audit that holds it."""
    lists = ((key, enumerate(as_list(row.get(key)))) for key in _LISTS)
    held = [
        (json_shapes.inside(place, f"{k}[{i}]"), as_object(v)) for k, vs in lists for i, v in vs
    ]
    for where, item in held or [(place, row)]:
        if _is_comment(item) or (held and "body" in item and "author_id" in item):
            yield where, item
        shared = {key: item.get(key) for key in ("ticket_id", "created_at", "timestamp")}
        shared["author_id"] = first(item, "author_id", "updater_id")
        for event in objects(first(item, "events", "child_events")):
            kind = as_text(first(event, "event_type", "type"))
            if kind in ("Comment", "VoiceComment", "FacebookComment") and "ticket_id" in item:
                yield where, shared | event


def _is_chat(row: Object) -> bool:
    kinds = (as_text(event.get("type")) for event in objects(row.get("history")))
    return any(kind.startswith("chat.") for kind in kinds)


def _is_conversation(row: Object) -> bool:
    found = (raw for _, raw in _comments(row, ""))
    return _is_chat(row) or any(_is_comment(raw) or "ticket_id" in raw for raw in found)


def _read(log: LogFile) -> Iterator[Session]:
    rows = json_shapes.conversations(log, _is_conversation)
    pages = [row for _, row in log.rows]
    users = {dialogue.id_of(u.get("id")): u for page in pages for u in objects(page.get("users"))}
    listed = (
        t for page in pages for t in objects([page.get("ticket"), *as_list(page.get("tickets"))])
    )
    tickets = {dialogue.id_of(ticket.get("id")): ticket for ticket in listed}
    found: dict[object, Conversation] = {}
    for place, row in rows:
        if _is_chat(row):
            found[place, "chat"] = _chat(row, place)
            continue
        own = as_object(row.get("ticket")) or (row if "comments" in row else {})
        for where, raw in _comments(row, place):
            id = dialogue.id_of(raw.get("ticket_id")) or dialogue.id_of(
                first(own, "ticket_id", "id")
            )
            ticket = tickets.get(id, own)
            # Responses that name no ticket may be of different ones; bare comments are of one.
            key = id or (place if own else "",)
            if key not in found:
                found[key] = _ticket(ticket, id, place)
            found[key].lines.append(_line(raw, where, ticket, users))
    if dig(pages[-1], "meta", "has_more") or (
        pages[-1].get("next_page") and not pages[-1].get("end_of_stream")
    ):
        log.notes.append("The file is one page of several, so messages may be missing.")
    for one in found.values():
        dialogue.put_in_order(one)
    return dialogue.sessions(log, list(found.values()))


def _ticket(ticket: Object, id: str | None, place: str) -> Conversation:
    return Conversation(
        [],
        place,
        id and f"ticket-{id}",
        as_name(ticket.get("subject")) or "",
        _requester(ticket),
        tuple(filter(None, map(as_name, as_list(ticket.get("tags"))))),
    )


def _requester(ticket: Object) -> str | None:
    return dialogue.id_of(ticket.get("requester_id") or dig(ticket, "requester", "id"))


def _line(raw: Object, place: str, ticket: Object, users: dict[str | None, Object]) -> Line:
    id = dialogue.id_of(raw.get("author_id"))
    people = objects([ticket.get(key) for key in ("requester", "assignee", "submitter")])
    user = users.get(id) or next((p for p in people if dialogue.id_of(p.get("id")) == id), {})
    side = Side.CUSTOMER if id and id == _requester(ticket) else None
    # `plain_body` keeps entities such as &nbsp;, so it comes second.
    text = as_text(raw.get("body")).strip() or plain_text(
        as_text(raw.get("plain_body") or raw.get("html_body"))
    )
    return Line(
        as_name(user.get("name")) or f"Author {id}",
        text,
        place,
        side or _ROLES.get(folded(as_text(user.get("role")))),
        as_time(first(raw, "created_at", "timestamp")),
        is_private=as_text(raw.get("public")).lower() in ("false", "0"),
        files=[dialogue.attachment(f.get("file_name")) for f in objects(raw.get("attachments"))],
    )


def _chat(row: Object, place: str) -> Conversation:
    lines = []
    for i, event in enumerate(map(as_object, row["history"])):
        if event.get("type") not in ("chat.msg", "chat.file"):
            continue
        name = as_name(first(event, "name", "display_name"))
        sender = folded(as_text(first(event, "sender_type", "nick")))
        is_visitor = sender.startswith("visitor") if sender else name == dig(row, "visitor", "name")
        side = Side.CUSTOMER if is_visitor else Side.AGENT
        file = dig(event, "attachment", "name") or event.get("file_name")
        lines.append(
            Line(
                name or side,
                as_text(event.get("msg")),
                json_shapes.inside(place, f"history[{i}]"),
                side,
                as_time(event.get("timestamp")),
                files=[dialogue.attachment(file)] if file else (),
            )
        )
    chat = _ticket(row, None, place)
    chat.lines, chat.id = lines, dialogue.id_of(row.get("id"))
    chat.user_id = as_name(dig(row, "visitor", "id"))
    return chat


READER = Reader("zendesk", lambda log: json_shapes.holds(log, _is_conversation), _read)
