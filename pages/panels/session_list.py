"""Sessions as rows that open on a click."""

from collections.abc import Callable, Sequence

from ctxreplay.model.session import TICKET_FORMATS
from ctxreplay.store import Listing
from ctxreplay.store.session_stats import StatsById
from ctxreplay.text.phrases import counted, dollars
from pages.shell import frame
from pages.state import cache, url_state
from pages.widgets import rows

ORDERS: dict[str, Callable[[Listing], float]] = {
    "latest": lambda _: 0,  # as the store lists them
    "longest": lambda one: -one.turns,
    "largest": lambda one: -one.peak_tokens,
    "fullest": lambda one: -(one.peak_fill or 0),
}
_PER_PAGE = 25


def show(listings: Sequence[Listing], key: str) -> None:
    def pick(id: str) -> None:
        url_state.open_session(id)
        is_ticket = any(one.id == id and one.format in TICKET_FORMATS for one in listings)
        frame.go(frame.FORGET if is_ticket else frame.HOME)

    children: dict[str | None, list[Listing]] = {}
    ids = {one.id for one in listings}
    for one in listings:
        children.setdefault(one.parent if one.parent in ids else None, []).append(one)
    ordered = _under_parents(listings, children) if len(children) > 1 else listings
    holder, page = rows.paged(ordered, key, _PER_PAGE)
    family = [*page, *(child for one in page for child in children.get(one.id, ()))]

    def as_row(one: Listing) -> rows.Row:
        return _row(one, children.get(one.id, []), stats)

    with holder:
        stored = [one.id for one in family if one not in cache.sample_listings()]
        stats = cache.stats(stored).of(stored) if stored else {}
        rows.show(page, as_row, key, pick)


def _under_parents(
    listings: Sequence[Listing], children: dict[str | None, list[Listing]]
) -> list[Listing]:
    placed: dict[str, Listing] = {}
    waiting = [*children.get(None, ()), *listings][::-1]
    while waiting:
        if (one := waiting.pop()).id not in placed:
            placed[one.id] = one
            waiting += children.get(one.id, [])[::-1]
    return list(placed.values())


def _row(one: Listing, children: list[Listing], stats: StatsById) -> rows.Row:
    fill = f" ({one.peak_fill:.0%} of the window)" if (one.peak_fill or 0) >= 0.01 else ""
    started = f"{one.started:%Y-%m-%d %H:%M}" if one.started else ""
    parent = f"started by {one.parent}" if one.parent else ""
    cost, is_billed, findings = stats.get(one.id, (None, False, []))
    money = f"{dollars(cost)} {'billed' if is_billed else 'modelled'} for input" if cost else ""
    if cost and (theirs := sum(stats.get(child.id, (0,))[0] or 0 for child in children)):
        money += f", {dollars(cost + theirs)} with the sessions it started"
    return rows.Row(
        label=("↳ " if one.parent else "") + one.id,
        text=one.first_request or one.source,
        tag=counted(len(findings), "finding") if findings else "",
        figure=f"{counted(one.turns, 'turn')} · peak {one.peak_tokens:,} tokens{fill}",
        detail=" · ".join(
            filter(None, (one.title, parent, started, one.model, money, one.source, *one.tags))
        ),
        value=one.id,
    )
