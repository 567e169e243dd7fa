"""The `lapses` command."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from ctxreplay.cli import options
from ctxreplay.cli.output import print_json, print_table, say, write_file
from ctxreplay.engine.policy import Policy
from ctxreplay.model import InputError, Session, unknown_name
from ctxreplay.policies.files import as_table, as_toml, find_policy, resized
from ctxreplay.run import judge_lapses
from ctxreplay.scanning.scan import scan, stored_scans, update_scans
from ctxreplay.scanning.session_scan import SessionScan
from ctxreplay.scanning.summary import GROUPINGS, ScanSummary
from ctxreplay.store import Store
from ctxreplay.store.listing import SessionFilter
from ctxreplay.tuning.workers import Workers

_MOST_GROUPS = 12


@click.command()
@click.argument("sessions", nargs=-1)
@options.choice
@options.tag
@options.policy
@click.option(
    "--top", type=click.IntRange(1), default=20, show_default=True, help="Conversations to list."
)
@click.option("--export", type=options.FILE, help="Write every lapse here, as CSV.")
@click.option(
    "-o", "--out", type=options.FILE, help="Write the bot's estimated memory here, as a policy."
)
@click.option("--judge", is_flag=True, help="Have a model judge the lapses, and look for more.")
@click.option("--yes", is_flag=True, help="Pay for those calls without asking.")
@options.workers
@options.db
@options.as_json
def lapses(
    sessions: tuple[str, ...],
    choice: str | None,
    tag: str | None,
    policy: Policy | str | None,
    budget: int | None,
    room: int | None,
    top: int,
    export: Path | None,
    out: Path | None,
    judge: bool,
    yes: bool,
    workers: int | None,
    scheduler: str | None,
    db: Path | None,
    as_json: bool,
) -> None:
    """Find the replies in which the bot forgot something, the worst conversation first.

    SESSIONS are log files, folders or stored sessions' ids. Default: the whole store.
    With --policy, the causes are as that policy would have them.
    """
    store = Store(db, options.VIA)
    chosen = resized(find_policy(store, policy or "as-recorded"), budget, room)
    pool = Workers(workers, scheduler).for_policies([chosen])

    def read(is_quiet: bool = False) -> Iterable[Session]:
        found = options.streamed(sessions, store, tag, is_quiet)
        return found if choice is None else _only(choice, found)

    if judge and not judge_lapses(lambda: read(is_quiet=True), store, options.consent(yes)):
        say("The model was not asked; --yes makes the calls.", err=True)
    if sessions or choice or not chosen.follows_log:
        scans = list(scan(read(), chosen, store.reviews.all(), pool))
    else:
        ids = store.matching(SessionFilter(tag or None))
        update_scans(store, ids, pool)
        scans = stored_scans(store, ids)
    if not scans:
        raise InputError("There are no sessions to look through.")
    summary = ScanSummary(scans)
    if export:
        write_file(export, summary.as_csv())
        if stored := {one.id for one in store.listings()} & {one.session for one in summary.worst}:
            store.audit.record("export", sorted(stored), "lapses")
    if out and summary.curve.policy:
        write_file(out, as_toml(summary.curve.policy).encode())
    elif out:
        say(f"{out} is not written. {summary.curve.sentence}", err=True)
    if as_json:
        print_json({"policy": chosen.name} | _facts(summary))
    else:
        _print(summary, top)


def _only(id: str, sessions: Iterable[Session]) -> Iterator[Session]:
    others = []
    for session in sessions:
        if session.id == id:
            yield session
            return
        others.append(session.id)
    raise unknown_name("session", id, others)


def _facts(summary: ScanSummary) -> dict[str, object]:
    curve = summary.curve
    return {
        "sentence": summary.sentence,
        "caveats": summary.caveats,
        "sessions": len(summary.scans),
        "turns": sum(one.turns for one in summary.scans),
        "lapses": [
            {"session": one.session} | vars(lapse) for one in summary.worst for lapse in one.lapses
        ],
        "by": {name: [count._asdict() for count in summary.by(name)] for name in GROUPINGS},
        "memory": {
            "sentence": curve.sentence,
            "messages": curve.memory,
            "policy": curve.policy and as_table(curve.policy),
            "curve": [band._asdict() | {"interval": band.interval} for band in curve.bands],
        },
    }


def _print(summary: ScanSummary, top: int) -> None:
    say(summary.sentence)
    is_alone = len(summary.scans) == 1
    for one in summary.worst[:top]:
        _print_session(one, is_alone)
    if (rest := len(summary.worst) - top) > 0:
        say(f"\nAnd {rest:,} more; --top or --export gives them.")
    for grouping in GROUPINGS if summary.worst and not is_alone else ():
        if len(counts := summary.by(grouping)) > (grouping not in ("kind", "cause")):
            say()
            heads = (grouping, "sure", "possible", "conversations", "of")
            print_table(
                heads, counts[-_MOST_GROUPS:] if grouping == "week" else counts[:_MOST_GROUPS]
            )
    say()
    for line in [summary.curve.sentence] * (not is_alone) + summary.caveats:
        say(line)


def _print_session(one: SessionScan, in_full: bool) -> None:
    file = f" ({one.file})" if one.file else ""
    say(f"\n{one.session}{file}: {one.title}")
    for lapse in one.lapses:
        say(f"  {lapse.status}, {lapse.kind}: {lapse.sentence}")
        if in_full:
            said = {"Source": lapse.source, "Reply": lapse.reply, "Reaction": lapse.reaction}
            for name, quotation in said.items():
                if quotation:
                    say(f"    {name}: {quotation.text}")
            say(f"    Signs: {lapse.evidence}")
        say(f"    Cause: {lapse.explanation}")
