"""The report: one self-contained HTML file about a run, which opens offline."""

import json
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from ctxreplay.analysis.forgetting import trace as tracing
from ctxreplay.analysis.forgetting.chat import chat_of
from ctxreplay.analysis.forgetting.fixes import Fix, smallest_fixes
from ctxreplay.analysis.forgetting.verdict import Trace
from ctxreplay.analysis.labels import settings
from ctxreplay.analysis.lapses.lapse import Lapse
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.charts.budget import bill_bars
from ctxreplay.charts.evictions import life_bars
from ctxreplay.charts.placement import strip
from ctxreplay.charts.timeline import cache_use, timeline
from ctxreplay.model import spans
from ctxreplay.policies.files import as_table, as_toml, policy_from
from ctxreplay.privacy import Masker
from ctxreplay.run import Run
from ctxreplay.text.phrases import opening
from ctxreplay.views import sentences
from ctxreplay.views.evictions import evictions_headline, lifelines
from ctxreplay.views.placement import CURVES, placement
from ctxreplay.views.prompt import prompt_headline

_TEMPLATES = Environment(
    loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
)
_EVICTIONS_SHOWN = 10
_QUOTED_CHARS = 800
_PLOTLY_CONFIG = {"displayModeBar": False}


def report_on(
    run: Run,
    turn: int,
    fact: Fact | None = None,
    masker: Masker | None = None,
    is_example: bool = False,
) -> str:
    """Without a fact it opens on the turn's lapse, if there is one, or else on the worst.

    With a masker, the session is masked and replayed again, so no chart can hold a value.
    `is_example` says that nobody gave the budget.
    """
    if masker:
        policy = run.policy
        if not policy.runs_code:
            policy = policy_from(json.loads(masker.text(json.dumps(as_table(policy)))))
        masked, *relatives = map(masker.session, (run.session, *run.relatives))
        reviews = tuple(
            one._replace(words=masker.text(one.words), reason=masker.text(one.reason))
            for one in run.reviews
        )
        run = Run(masked, policy, run.store, relatives)
        run.reviews = reviews
        if fact and fact.at is not None:
            words = masker.text(fact.parts[0]) if len(fact.parts) == 1 else ""
            is_there = words and words in masked.blocks[fact.at].text
            fact = (
                Fact.of_text(words, fact.at) if is_there else Fact.of_block(masked.blocks, fact.at)
            )
        elif fact:
            fact = Fact.typed(masker.text(run.fact(fact.words).words))
    lapse = next((one for one in run.lapses if one.turn == turn), None)
    if not fact and (lapse := lapse or next(iter(run.lapses), None)):
        fact, turn = lapse.fact, lapse.turn
    if not fact:
        return report(run, turn, is_example=is_example)
    found = tracing.trace(run.replay, fact, turn)
    shown = lapse if lapse and lapse.found.source == found.source else None
    return report(run, turn, found, smallest_fixes(run.replay, fact, found), shown, is_example)


def report(
    run: Run,
    turn: int,
    trace: Trace | None = None,
    fixes: Sequence[Fix] = (),
    lapse: Lapse | None = None,
    is_example: bool = False,
) -> str:
    replay, unmet, curve = run.replay, run.needs.unmet, next(iter(CURVES.values()))
    placed, rows = placement(replay, turn, curve), lifelines(replay, unmet, run.lapses)
    bill, parts = sentences.bill_sentence(run.bill), run.account.parts
    charts = [
        (
            prompt_headline(replay, turn),
            timeline(replay, turn, unmet, run.lapses),
            run.needs.sentence,
        ),
        (
            evictions_headline(replay, rows),
            rows and life_bars(rows[:_EVICTIONS_SHOWN], run.session),
            f"The {_EVICTIONS_SHOWN} that matter most." * (len(rows) > _EVICTIONS_SHOWN),
        ),
        (placed.headline, strip(placed, run.session.blocks, unmet), curve.citation),
        ("Where the billed input went", parts and bill_bars(parts), bill),
        (sentences.cost_sentence(run.cost), cache_use(run.cost, turn), "" if parts else bill),
    ]
    return _TEMPLATES.get_template("report.html").render(
        run=run,
        settings=settings(replay),
        prompt=run.prompt(turn),
        trace=trace,
        lapse=lapse,
        is_example=is_example,
        quotes=_quotes(run, trace, lapse) if trace else (),
        fixes=fixes,
        wording=sentences,
        policy=f"# {run.policy.name}" if run.policy.runs_code else as_toml(run.policy),
        plotly=Markup(get_plotlyjs()),
        charts=[
            (title, Markup(chart.to_html(_PLOTLY_CONFIG, False, False, full_html=False)), note)
            for title, chart, note in charts
            if chart
        ],
    )


def _quotes(run: Run, trace: Trace, lapse: Lapse | None) -> list[tuple[str, str]]:
    chat, reply = chat_of(run.session), spans.positions(run.session.turn(trace.turn).reply)
    quoted = [
        *([] if trace.source is None else [trace.source]),
        *(at for at in reply if at in chat.of_block or (lapse and at == lapse.found.reply)),
        *filter(None, [lapse.found.reaction] if lapse else []),
    ]
    return [(chat.name(at), opening(run.session.blocks[at].text, _QUOTED_CHARS)) for at in quoted]
