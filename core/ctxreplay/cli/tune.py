"""The `tune` command."""

import sys
from pathlib import Path
from typing import Any

import click

from ctxreplay.cli import options
from ctxreplay.cli.output import print_json, print_table, say, write_file
from ctxreplay.policies.files import as_table, as_toml, find_policy
from ctxreplay.store import Store
from ctxreplay.tuning import search
from ctxreplay.tuning.candidates import DESIGNS
from ctxreplay.tuning.result import Candidate, Tuning, exported

_FILE = click.Path(path_type=Path, dir_okay=False)
_POSITIVE = click.IntRange(1)


@click.command()
@click.argument("sessions", nargs=-1)
@options.tag
@click.option("--min-needs-met", type=click.FloatRange(0, 1), default=0.95, show_default=True)
@click.option("--window", "--budget", type=_POSITIVE, help="No prompt may be larger.")
@options.must_keep
@click.option("--room", "rooms", type=_POSITIVE, multiple=True, help="Try these rooms only.")
@click.option(
    "--design", "designs", type=click.Choice(list(DESIGNS)), multiple=True, help="Try these only."
)
@click.option("--policy", "own", multiple=True, help="Also try this policy, as it is.")
@options.model
@options.tool_tokens
@click.option("--monthly", type=_POSITIVE, help="Sessions a month, to project the cost.")
@click.option("--workers", type=_POSITIVE, help="Local processes. Default: one a core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead.")
@click.option("-o", "--out", type=_FILE, help="Write the recommended policy here, as TOML.")
@click.option("--export", type=_FILE, multiple=True, help="Write all results: .csv or .parquet.")
@options.db
@options.as_json
def tune(
    sessions: tuple[str, ...],
    tag: str | None,
    own: tuple[str, ...],
    monthly: int | None,
    out: Path | None,
    export: tuple[Path, ...],
    db: Path | None,
    as_json: bool,
    **limits: Any,
) -> None:
    """Find the cheapest policy that does not forget more.

    SESSIONS are log files, folders or stored sessions' ids. Default: the whole store.
    """
    store = Store(db)
    if odd := [file for file in export if file.suffix.lower() not in (".csv", ".parquet")]:
        raise click.BadParameter(f"{odd[0]} must end in .csv or .parquet", param_hint="--export")
    limits |= {name: limits[name] or None for name in ("rooms", "designs")}
    marks = store.marks.all()
    tuning = search.tune(
        options.streamed(sessions, store, tag),
        policies=[find_policy(store, name) for name in own],
        marks=lambda id: marks.get(id, ()),
        progress=_show_progress,
        **limits,
    )
    if out:
        write_file(out, as_toml(tuning.best.policy).encode())
    for file in export:
        write_file(file, exported(tuning, "csv" if file.suffix.lower() == ".csv" else "parquet"))
    if as_json:
        print_json(_facts(tuning, monthly))
    else:
        _print(tuning, monthly)


def _show_progress(done: int) -> None:
    if sys.stderr.isatty():
        click.echo(f"{done:,} sessions\r", err=True, nl=False)


def _facts(tuning: Tuning, monthly: int | None) -> dict[str, object]:
    def facts(one: Candidate | None) -> dict[str, object] | None:
        projected = {"monthly_cost": tuning.monthly(one, monthly)} if one and monthly else {}
        return vars(one) | {"policy": as_table(one.policy)} | projected if one else None

    held = tuning.held_out
    return {
        "verdict": tuning.verdict,
        "sentence": tuning.sentence,
        "caveats": tuning.caveats,
        "origin": "simulated",
        "basis": tuning.basis,
        "sessions": len(tuning.sessions),
        "needs": tuning.needs,
        "cost_unit": "dollars" if tuning.is_priced else "weighted tokens",
        "held_out": held and {name: interval._asdict() for name, interval in vars(held).items()},
        **{
            name: facts(getattr(tuning, name))
            for name in ("baseline", "best", "best_verbatim", "best_with_memory")
        },
        "frontier": [facts(one) for one in tuning.frontier],
        "hurt": [one._asdict() for one in tuning.hurt(tuning.best)],
    }


def _print(tuning: Tuning, monthly: int | None) -> None:
    for line in (tuning.sentence, tuning.evidence, *tuning.caveats, ""):
        say(line)
    rows = [
        (
            role,
            one.name,
            tuning.amount(tuning.monthly(one, monthly) if monthly else one.cost),
            *(f"{share:.0%}" for share in (one.saving, one.needs_met, one.needs_verbatim)),
        )
        for role, one in (
            *tuning.shortlist.items(),
            *(("frontier", one) for one in tuning.frontier),
        )
    ]
    print_table(
        ("", "policy", "a month" if monthly else "cost", "saving", "needs met", "verbatim"), rows
    )
    for hurt in tuning.hurt(tuning.best, 3):
        say(f"Hurt: {hurt.session}, with {hurt.unmet:,} of {hurt.needs:,} needs unmet.")
