"""The `tune` command."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import click

from ctxreplay.analysis.labels import gist
from ctxreplay.cli import options
from ctxreplay.cli.output import print_json, print_table, say, write_file
from ctxreplay.engine.edits import Piece, State
from ctxreplay.model import Session
from ctxreplay.policies.files import as_table, as_toml, find_policy, resized
from ctxreplay.policies.functions import load_function
from ctxreplay.store import Store
from ctxreplay.text.phrases import percent
from ctxreplay.tuning import search
from ctxreplay.tuning.candidates import DESIGNS
from ctxreplay.tuning.export import exported
from ctxreplay.tuning.groups import check_group
from ctxreplay.tuning.outcome import Candidate
from ctxreplay.tuning.products import PRODUCTS, WHERE_TO_PASTE
from ctxreplay.tuning.result import Tuning
from ctxreplay.views.worst_turn import WorstTurn, worst_turn

_POSITIVE = click.IntRange(1)
_Worst = Callable[[Tuning], WorstTurn | None]


@click.command()
@click.argument("sessions", nargs=-1)
@options.tag
@click.option(
    "--min-needs-met",
    type=options.Number(0, 1),
    default=0.95,
    show_default=True,
    help="For each kind of need.",
)
@click.option("--allow-loss", is_flag=True, help="Let the user's words go, and new results be cut.")
@click.option("--window", "--budget", type=_POSITIVE, help="No prompt may be larger.")
@options.must_keep
@options.group
@click.option("--room", "rooms", type=_POSITIVE, multiple=True, help="Try these rooms only.")
@click.option(
    "--design", "designs", type=click.Choice(list(DESIGNS)), multiple=True, help="Try these only."
)
@click.option("--policy", "own", multiple=True, help="Also try this policy, as it is.")
@click.option(
    "--trimmer",
    "functions",
    multiple=True,
    metavar=options.FUNCTION,
    help="Also try your own function.",
)
@click.option(
    "--target", type=click.Choice(list(PRODUCTS)), help="Search this product's own settings."
)
@options.model
@options.tool_tokens
@click.option("--monthly", type=_POSITIVE, help="Sessions a month, to project the input cost.")
@options.workers
@click.option("-o", "--out", type=options.FILE, help="Write the recommended policy here, as TOML.")
@click.option(
    "--export", type=options.FILE, multiple=True, help="Write all results: .csv or .parquet."
)
@options.db
@options.as_json
def tune(
    sessions: tuple[str, ...],
    tag: str | None,
    group: int | None,
    own: tuple[str, ...],
    functions: tuple[str, ...],
    monthly: int | None,
    out: Path | None,
    export: tuple[Path, ...],
    db: Path | None,
    as_json: bool,
    **limits: Any,
) -> None:
    """Find the cheapest policy that keeps the user's words and enough of what is needed.

    SESSIONS are log files, folders or stored sessions' ids. Default: the whole store.
    """
    store, passes = Store(db), count()
    if odd := [file for file in export if file.suffix.lower() not in (".csv", ".parquet")]:
        raise click.BadParameter(f"{odd[0]} must end in .csv or .parquet", param_hint="--export")
    limits |= {name: limits[name] or None for name in ("rooms", "designs")}
    marks, reviews = store.marks.all(), store.reviews.all()

    def read() -> Iterator[Session]:
        return options.streamed(sessions, store, tag, is_quiet=next(passes) > 0)

    def worst(part: Tuning) -> WorstTurn | None:
        if part.best is part.baseline:
            return None
        id = part.worst_session(part.best)
        session = part.options.applied_to(next(one for one in read() if one.id == id))
        facts = [*part.options.must_keep, *marks.get(id, ())]
        return worst_turn(session, part.best.policy, facts, reviews.get(id, ()))

    tuning = search.tune(
        search.Reread(read),
        policies=[*(find_policy(store, name) for name in own), *map(load_function, functions)],
        marks=lambda id: marks.get(id, ()),
        reviews=lambda id: reviews.get(id, ()),
        progress=_show_progress,
        **limits,
    )
    if group:
        check_group(group, len(parts := tuning.groups or [tuning]))
        tuning = parts[group - 1]
    if out and tuning.best.policy.runs_code:
        say(f"{out} is not written: the best is your own function.", err=True)
    elif out:
        policy, window = tuning.best.policy, tuning.options.window
        if window and not tuning.best.is_within_limits:  # so that `check` finds it too large too
            policy = resized(policy, window, None)
        write_file(out, as_toml(policy).encode())
        if tuning.verdict == "no clear winner":
            click.echo(f"Note: {out} holds {tuning.best.name}, which is not recommended.", err=True)
    for file in export:
        write_file(file, exported(tuning, "csv" if file.suffix.lower() == ".csv" else "parquet"))
    if as_json:
        print_json(_facts(tuning, monthly, worst))
    elif tuning.groups:
        _print_groups(tuning, monthly, worst)
    else:
        _print(tuning, monthly, worst(tuning))
    if tuning.product and not as_json:
        _print_settings(tuning)


def _print_settings(tuning: Tuning) -> None:
    if tuning.best is tuning.baseline or not tuning.best.settings:
        say("\nThere is nothing to paste.")
        return
    doubt = "This is the cheapest, but is not recommended. " * (tuning.verdict != "adopt")
    say(f"\n{doubt}{WHERE_TO_PASTE[tuning.product]}\n")
    click.echo(tuning.best.settings, nl=False)


def _show_progress(done: int) -> None:
    if sys.stderr.isatty():
        click.echo(f"{done:,} sessions\r", err=True, nl=False)


def _facts(tuning: Tuning, monthly: int | None, worst: _Worst) -> dict[str, object]:
    def facts(one: Candidate | None) -> dict[str, object] | None:
        projected = {"monthly_cost": tuning.monthly(one, monthly)} if one and monthly else {}
        return vars(one) | {"policy": as_table(one.policy)} | projected if one else None

    held, turn = tuning.held_out, worst(tuning)
    return {
        "verdict": tuning.verdict,
        "sentence": tuning.sentence,
        "target": tuning.product or None,
        "evidence": tuning.evidence,
        "caveats": tuning.caveats,
        "origin": "simulated",
        "basis": tuning.basis,
        "sessions": len(tuning.sessions),
        "needs": tuning.needs,
        "cost_unit": "dollars" if tuning.is_priced else "weighted tokens",
        "held_out": held and held.as_dict(),
        "hindsight_saving": tuning.hindsight_saving,
        **{
            name: facts(getattr(tuning, name))
            for name in ("baseline", "best", "best_verbatim", "best_with_memory")
        },
        "frontier": [facts(one) for one in tuning.frontier],
        "hurt": [one._asdict() for one in tuning.hurt(tuning.best)],
        "worst_turn": turn and _turn_facts(turn),
        "groups": [
            {"label": part.label, "session_ids": part.sessions} | _facts(part, monthly, worst)
            for part in tuning.groups
        ],
    }


def _turn_facts(turn: WorstTurn) -> dict[str, object]:
    def facts(piece: Piece) -> dict[str, object]:
        block, words = piece.block, gist(piece.block, turn.session.blocks)
        return {"id": block.id, "kind": block.kind, "tokens": piece.tokens, "gist": words}

    return {
        "session": turn.session.id,
        "turn": turn.prompt.turn,
        "sentence": turn.sentence,
        "prompt": [facts(piece) | {"state": piece.state} for piece in turn.prompt.pieces],
        "gone": list(map(facts, turn.gone)),
        "unmet": [{"kind": need.kind, "value": need.value} for need in turn.unmet],
    }


def _print_groups(tuning: Tuning, monthly: int | None, worst: _Worst) -> None:
    say(f"These sessions are of {len(tuning.groups)} unlike groups, so each is tuned apart.")
    for number, part in enumerate(tuning.groups, 1):
        say(f"\nGroup {number}: {part.label}")
        _print(part, monthly, worst(part))
    say("\nFor all the groups at once, which is what --out writes without --group:")
    say(tuning.sentence)


def _print(tuning: Tuning, monthly: int | None, worst: WorstTurn | None) -> None:
    for line in (tuning.sentence, tuning.evidence, *tuning.caveats):
        say(line)
    if not tuning.needs:
        return
    rows = [
        (
            role,
            one.name,
            tuning.amount(tuning.monthly(one, monthly) if monthly else one.cost),
            f"{round(100 * one.saving)}%",
            one.needs_phrase,
            *map(percent, (one.needs_verbatim, one.user_words_kept)),
            one.breach,
        )
        for role, one in tuning.shortlist.items()
    ]
    cost = "input a month" if monthly else "input cost"
    say()
    print_table(("", "policy", cost, "saving", "keeps", "whole sources", "user's words", ""), rows)
    say(f"\n{tuning.best.policy.name}: {tuning.best.needs_sentence}")
    for hurt in tuning.hurt(tuning.best, 3):
        say(f"Hurt: {hurt.session}, with {hurt.unmet:,} of {hurt.needs:,} needs unmet.")
    if worst:
        _print_turn(worst)


def _print_turn(turn: WorstTurn) -> None:
    fates = Counter((p.block.kind, p.state is State.SHORTENED) for p in turn.prompt.pieces)
    gone = Counter(piece.block.kind for piece in turn.gone)
    kinds = dict.fromkeys([*(kind for kind, _ in fates), *gone])
    say(f"\n{turn.sentence}")
    print_table(
        ("blocks", "whole", "shortened", "gone"),
        [(kind, fates[kind, False], fates[kind, True], gone[kind]) for kind in kinds],
    )
    say(f"To read it: ctxreplay prompt LOG --policy FILE --turn {turn.prompt.turn}")
