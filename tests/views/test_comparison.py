import re

from ctxreplay import replay
from ctxreplay.views.compare import Scored, aligned, comparison_headline, figures, losses
from tests.support.needing import lookup_log, order_log
from tests.support.sessions import chat, exchanges, policy, session_of

ORDER = session_of(order_log(0))
POLICIES = {
    "all": "keep-all",
    "window": policy("sliding-window", room=500),
    "ledger": policy("sliding-window", "ledger", room=500),
}


def scored(session, *names):
    runs = {name: replay(session, POLICIES[name]) for name in names}
    return {name: Scored(r.replay, r.needs, r.cost, r.user_words) for name, r in runs.items()}


def test_blocks_line_up_in_prompt_order():
    rows = aligned([replay(ORDER, one).replay for one in POLICIES.values()], 4)
    assert [
        (row.shown.block.text[:2], "".join("x" if p else "-" for p in row.pieces), row.differs)
        for row in rows
    ] == [
        ("[E", "--x", True),
        ("u1", "xxx", False),
        ("a1", "x--", True),
        ("RE", "x--", True),
        ("a2", "xx-", True),
        ("u3", "xx-", True),
        ("a3", "xxx", False),
        ("u4", "xxx", False),
    ]


def test_the_headline_names_the_cheapest_and_the_one_that_loses_least():
    assert re.fullmatch(
        r"The cheapest is window, at \d+% less than all, but it keeps 0% of exact values and "
        r"42.3% of the user's words. all keeps all that was found to be needed.",
        comparison_headline(scored(ORDER, "all", "window")),
    )
    assert "too few replies" in comparison_headline(scored(chat(*exchanges(2)), "all", "window"))


def test_what_each_policy_lost_is_listed_with_its_turn():
    lost = {need.value: turns for need, turns in losses([*scored(ORDER, "all", "window").values()])}
    assert lost["REF-7001"] == [0, 12]


def test_the_costs_of_one_table_have_the_same_decimals():
    table = figures([*scored(session_of(lookup_log(0, steps=30)), *POLICIES).values()])
    assert len(set(map(len, table["Modelled input cost"]))) == 1
