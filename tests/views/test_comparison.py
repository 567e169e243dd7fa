from ctxreplay import replay
from ctxreplay.views.compare import aligned, comparison_headline
from tests.support.orders import order_log
from tests.support.sessions import chat, exchanges, policy, session_of

ORDER = session_of(order_log(0))
POLICIES = {
    "all": "keep-all",
    "window": policy("sliding-window", room=500),
    "ledger": policy("sliding-window", "ledger", room=500),
}


def headline(session, *names):
    runs = {name: replay(session, POLICIES[name]) for name in names}
    return comparison_headline({name: (run.cost, run.needs) for name, run in runs.items()})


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


def test_the_headline_names_the_cheapest_of_those_that_forget_least():
    assert headline(ORDER, *POLICIES).startswith("ledger meets 100% of needs and costs")
    assert headline(ORDER, "window", "all").endswith("more than window.")
    assert headline(ORDER, "all", "window").startswith("No other policy")
    assert "too few needs" in headline(chat(*exchanges(12, 100)), "all", "window")
