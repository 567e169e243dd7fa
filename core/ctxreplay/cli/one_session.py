"""The commands about one session: `replay`, `prompt`, `trace`, `findings` and `report`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ctxreplay.analysis.forgetting.chat import chat_of
from ctxreplay.analysis.forgetting.fixes import smallest_fixes
from ctxreplay.cli import data, options
from ctxreplay.cli.output import print_json, print_table, say, write_file
from ctxreplay.engine.edits import Event
from ctxreplay.policies.files import as_table
from ctxreplay.run import Run
from ctxreplay.run import trace as trace_fact
from ctxreplay.text.phrases import excerpt
from ctxreplay.views import sentences
from ctxreplay.views.evictions import evictions_headline, lifelines
from ctxreplay.views.prompt import budget_warning, prompt_headline, request_omissions

_MOST_NOTES, _MOST_MISSES = 5, 5


@click.command()
@options.with_run
@click.argument("fact")
@options.turn
@options.as_json
def trace(run: Run, fact: str, turn: int | None, as_json: bool) -> None:
    """Say what had become of FACT by a turn, and what would have kept it."""
    sought, blocks = run.fact(fact), run.session.blocks
    confirm = options.consent(click.get_current_context().params["yes"])
    found = trace_fact(run, fact, turn, confirm=confirm)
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
    _say_caveats(run)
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
        parts = {
            "bill_parts": [part._asdict() for part in run.account.parts],
            "cache_misses": [miss._asdict() for miss in run.account.misses],
        }
        listed = [
            asdict(one)
            | {
                "severity": one.severity.name.lower(),
                "block": None if one.block is None else blocks[one.block].id,
            }
            for one in found
        ]
        print_json(head | {"findings": listed, "totals": run.totals, "bill": run.bill} | parts)
        return
    _say_caveats(run)
    for one in found:
        say(f"{one.code}: {one.title}\n  {sentences.stakes(one)}\n  {one.remedy}\n")
    if not found:
        say(sentences.findings_headline(found, bool(run.caveats)))
    say(run.needs.sentence)
    say(sentences.cost_sentence(run.cost))
    say(sentences.bill_sentence(run.bill))
    for part in run.account.parts:
        say(f"  {part.name}: {sentences.part_figures(part)}")
    if misses := [one for one in run.account.worst_misses if turn in (None, one.turn)]:
        say("The dearest cache misses, and their likely causes:")
        for miss in misses[:_MOST_MISSES]:
            say(f"  turn {miss.turn:,}, {sentences.miss_figures(miss)}: {miss.reason}")


@click.command()
@options.with_run
@click.option("--fact", help="Open with the verdict on this fact. Default: the worst lapse.")
@options.turn
@click.option("-o", "--out", "--output", type=Path, default="report.html", show_default=True)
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
    if turn is None and traced is None and run.lapses:
        number = run.lapses[0].turn
    write_file(out, report_on(run, number, traced, data.masker(run.store, mask, patterns)).encode())
    if run.store.digest(run.session.id):
        run.store.audit.record("export", [run.session.id])
    if as_json:
        print_json(heading(run, number) | {"report": str(out)})
    else:
        _say_caveats(run)
        say(f"Wrote {out}.")


@click.command()
@options.with_run
@click.option("--turn", type=int, help="Show this turn only.")
@options.as_json
def replay(run: Run, turn: int | None, as_json: bool) -> None:
    """Replay SESSION, a log file or a stored session's id, and show each turn's size."""
    numbers = range(1, len(run.session.turns) + 1) if turn is None else [turn]
    turns = [_turn_facts(run, number) for number in numbers]
    if as_json:
        print_json(
            heading(run, numbers[-1]) | {"totals": run.totals, "bill": run.bill, "turns": turns}
        )
        return
    lives = lifelines(run.replay, run.needs.unmet, run.lapses)
    say(f"{run.session.id} under {run.policy.name}. {evictions_headline(run.replay, lives)}")
    say(budget_warning(run.replay) or run.replay.index.sizes.explanation)
    say(f"{run.needs.sentence} {sentences.cost_sentence(run.cost)}")
    if run.bill:
        say(sentences.bill_sentence(run.bill))
    _say_caveats(run)
    say()
    rows = [
        (
            *(facts[key] for key in ("turn", "tokens", "billed", "budget")),
            sum(len(edit["blocks"]) for edit in facts["edits"]) or None,
            facts["origin"] + ("" if facts["fits"] else ", does not fit"),
        )
        for facts in turns
    ]
    print_table(("turn", "tokens", "billed", "budget", "blocks edited", "prompt"), rows)


@click.command()
@options.with_run
@options.turn
@options.as_json
def prompt(run: Run, turn: int | None, as_json: bool) -> None:
    """Print one turn's prompt. The JSON holds it as OpenAI `messages` and `tools`."""
    number = run.session.turn_or_last(turn)
    shown = run.prompt(number)
    if as_json:
        omitted = {"left_out": request_omissions(shown)}
        print_json(heading(run, number) | _turn_facts(run, number) | omitted | shown.to_openai())
        return
    say(prompt_headline(run.replay, number))
    say(f"Prompt: {shown.origin}. Tokens: {shown.basis}.")
    if warning := budget_warning(run.replay):
        say(warning)
    _say_caveats(run)
    if shown.unlogged:
        say(f"\n--- unlogged · {shown.unlogged:,} tokens")
    for piece in shown.pieces:
        block = piece.block
        say(f"\n--- {block.label} · {block.id} · {piece.tokens:,} tokens · {piece.state}")
        say(block.text)


def heading(run: Run, turn: int) -> dict[str, object]:
    """What every JSON result opens with, including how the prompt and the count are known."""
    shown = run.prompt(turn)
    names = {"session": run.session.id, "policy": run.policy.name}
    return {**names, "origin": shown.origin, "basis": shown.basis, "caveats": run.caveats.all}


def _say_caveats(run: Run) -> None:
    for line in run.caveats.brief(_MOST_NOTES):
        say(f"Note: {line}")


def _turn_facts(run: Run, turn: int) -> dict[str, Any]:
    shown, usage = run.prompt(turn), run.session.turn(turn).usage
    return {
        "turn": turn,
        "tokens": shown.tokens,
        "billed": usage and usage.prompt_tokens,
        "cached_tokens": run.cost.turns[turn - 1].cached,
        "budget": shown.limit,
        "fits": shown.fits,
        "origin": shown.origin,
        "sections": shown.sections,
        "unlogged": shown.unlogged,
        "edits": [edit_facts(run, event) for event in run.replay.events_at(turn)],
        "notes": [note.gist for note in run.replay.notes_at(turn)],
    }


def edit_facts(run: Run, event: Event) -> dict[str, Any]:
    return {
        "state": event.edit.state,
        "strategy": event.strategy,
        "reason": event.edit.reason,
        "score": event.edit.score,
        "tokens": event.tokens,
        "blocks": [run.session.blocks[at].id for at in event.blocks],
    }
