"""Verify and Probe on the screens, against scripted models."""

import re
import threading

import pytest
from playwright.sync_api import expect

from benchmarks.browsing import dashboard
from ctxreplay.store import Store
from tests.asking.askable import ORDER, clerk, long_chat, orders, reader, u_shaped
from tests.support.server import headline


@pytest.mark.slow
def test_a_policy_is_verified_and_a_probe_is_cancelled_and_resumed(page, tmp_path, endpoint):
    Store(tmp_path / "store.duckdb").add([orders(every=1), long_chat(4, 24)])
    pay, slow = page.get_by_role("button", name="Make these calls"), {"timeout": 60_000}
    with dashboard(tmp_path) as address:
        endpoint.write = clerk
        page.goto(f"{address}/compare?session=orders&compared=message-window")
        page.get_by_role("button", name="Verify").click(**slow)
        expect(page.get_by_text(re.compile(r"about 120 calls .* for up to \$"))).to_be_visible(
            **slow
        )
        assert endpoint.requests == []
        pay.click()
        expect(page.get_by_text("A loss: under message-window")).to_be_visible(**slow)
        expect(page.get_by_text(f"the reply lacks {ORDER}").first).to_be_visible()

        read, is_cancelled = reader(u_shaped), threading.Event()
        endpoint.answered.clear()
        endpoint.write = lambda request: (is_cancelled.wait(2), read(request))[1]
        page.goto(f"{address}/placement?session=notes")
        expect(page.get_by_text("GPT-5.5 scores")).to_be_visible(**slow)
        page.get_by_role("button", name="Probe").click()
        pay.click(**slow)
        page.get_by_role("button", name="Cancel").click()
        expect(pay).to_be_visible(**slow)
        assert 0 < len(endpoint.answered) < 100
        is_cancelled.set()
        pay.click()
        expect(headline(page)).to_contain_text(re.compile(r"gpt-4o-mini finds \d+% of"), **slow)
        assert len(endpoint.answered) == len({str(one) for one in endpoint.answered})
