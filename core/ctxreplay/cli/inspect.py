"""Commands that look at one session."""

from typing import Any

import click

from ctxreplay.cli import options
from ctxreplay.cli.output import print_json, print_table, say
from ctxreplay.engine.edits import Event
from ctxreplay.run import Run
from ctxreplay.views.evictions import evictions_headline
from ctxreplay.views.prompt import budget_warning, prompt_headline
from ctxreplay.views.sentences import cost_sentence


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
    say(f"{run.session.id} under {run.policy.name}. {evictions_headline(run.replay)}")
    say(budget_warning(run.replay) or run.replay.index.sizes.explanation)
    say(f"{run.needs.sentence} {cost_sentence(run.cost)}")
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
        print_json(heading(run, number) | _turn_facts(run, number) | shown.to_openai())
        return
    say(prompt_headline(run.replay, number))
    say(f"Prompt: {shown.origin}. Tokens: {shown.basis}.")
    if warning := budget_warning(run.replay):
        say(warning)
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
    return {**names, "origin": shown.origin, "basis": shown.basis}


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
