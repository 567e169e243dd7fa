"""Commands that explain one session."""

from dataclasses import asdict
from pathlib import Path

import click

from ctxreplay.analysis.forgetting import trace as tracing
from ctxreplay.analysis.forgetting.chat import chat_of
from ctxreplay.analysis.forgetting.fixes import smallest_fixes
from ctxreplay.cli import data, options
from ctxreplay.cli.inspect import edit_facts, heading
from ctxreplay.cli.output import print_json, say, write_file
from ctxreplay.policies.files import as_table
from ctxreplay.run import Run
from ctxreplay.text.phrases import excerpt
from ctxreplay.views import sentences


@click.command()
@options.with_run
@click.argument("fact")
@options.turn
@options.as_json
def trace(run: Run, fact: str, turn: int | None, as_json: bool) -> None:
    """Say what had become of FACT by a turn, and what would have kept it."""
    sought, blocks = run.fact(fact), run.session.blocks
    found = tracing.trace(run.replay, sought, run.session.turn_or_last(turn))
    fixes = smallest_fixes(run.replay, sought, found)
    if as_json:
        print_json(
            heading(run, found.turn)
            | vars(found)
            | {
                "source": None if found.source is None else blocks[found.source].id,
                "events": [edit_facts(run, event) | {"turn": event.turn} for event in found.events],
                "closest": [{"id": blocks[at].id, "text": blocks[at].text} for at in found.closest],
                "fixes": [
                    vars(fix)
                    | {
                        "policy": as_table(fix.policy),
                        "displaced": [blocks[at].id for at in fix.displaced],
                    }
                    for fix in fixes
                ],
            }
        )
        return
    say(found.note)
    chat = chat_of(run.session)
    for at in found.closest:
        say(f"Closest: {chat.name(at)}: {excerpt(blocks[at].text, 120)}")
    for fix in fixes:
        say(f"Fix: {fix.change}. {sentences.fix_effects(fix)}")


@click.command()
@options.with_run
@click.option("--turn", type=int, help="Only the findings that concern this turn.")
@options.as_json
def findings(run: Run, turn: int | None, as_json: bool) -> None:
    """List what is wrong or wasteful in SESSION, the worst first."""
    head = heading(run, run.session.turn_or_last(turn))
    found = [finding for finding in run.findings if turn is None or turn in finding.turns]
    if as_json:
        blocks = run.session.blocks
        listed = [
            asdict(one)
            | {
                "severity": one.severity.name.lower(),
                "block": None if one.block is None else blocks[one.block].id,
            }
            for one in found
        ]
        print_json(head | {"findings": listed, "totals": run.totals, "bill": run.bill})
        return
    for one in found:
        say(f"{one.code}: {one.title}\n  {sentences.stakes(one)}\n  {one.remedy}\n")
    if not found:
        say(sentences.findings_headline(found))
    for line in (
        run.needs.sentence,
        sentences.cost_sentence(run.cost),
        sentences.bill_sentence(run.bill),
    ):
        say(line)


@click.command()
@options.with_run
@click.option("--fact", help="Open with the verdict on this fact.")
@options.turn
@click.option(
    "-o",
    "--out",
    "--output",
    type=click.Path(path_type=Path),
    default="report.html",
    show_default=True,
)
@data.with_masking
@options.as_json
def report(
    run: Run,
    fact: str | None,
    turn: int | None,
    out: Path,
    mask: bool,
    patterns: tuple[str, ...],
    as_json: bool,
) -> None:
    """Write one HTML file with the verdict, the findings and the charts. It opens offline."""
    from ctxreplay.report import report_on  # Plotly takes a while to import

    number = run.session.turn_or_last(turn)
    traced = None if fact is None else run.fact(fact)
    write_file(out, report_on(run, number, traced, data.masker(run.store, mask, patterns)).encode())
    if run.store.digest(run.session.id):
        run.store.audit.record("export", [run.session.id])
    if as_json:
        print_json(heading(run, number) | {"report": str(out)})
    else:
        say(f"Wrote {out}.")
