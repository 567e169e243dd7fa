"""Finding where a bot forgot, in one pasted chat and in a month of tickets."""

import csv
import io

import pytest
from playwright.sync_api import expect

from benchmarks.browsing import dashboard
from benchmarks.lapses.windowed import chats
from benchmarks.scale.untidy import tickets
from ctxreplay.readers import read_bytes
from ctxreplay.store import Store
from tests.lapses.talking import ASKED_AGAIN
from tests.support.server import click_row, headline, settle

SIDES = ("Customer", "Bot")
TWICE = (*ASKED_AGAIN, "When?", "Tomorrow. What is your order number?", "A-1187, as I said.")


def test_a_pasted_chat_needs_only_the_import_click_and_keeps_its_review(page, address):
    page.goto(f"{address}/upload")
    page.get_by_role("tab", name="Paste text").click()
    lines = (f"{SIDES[i % 2]}: {line}" for i, line in enumerate(ASKED_AGAIN))
    page.get_by_role("textbox").fill("\n".join(lines))
    page.get_by_role("button", name="Import").click()
    sentence = "At turn 2 the bot asked again for the order number from message 1, “A-1187”."
    expect(headline(page)).to_have_text(sentence)
    expect(page.get_by_text("Cannot tell from this log")).to_be_visible()

    settle(page)
    page.get_by_role("button", name="Dismiss").click()
    expect(headline(page)).to_contain_text("Every lapse that was found is dismissed")
    page.reload()
    click_row(page.locator(".row", has_text="restore"))
    expect(headline(page)).to_have_text(sentence)
    settle(page)
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text("Confirmed lapse")).to_be_visible()


def test_five_hundred_tickets_lead_to_the_worst_and_to_the_bots_memory(page, tmp_path):
    talks = [[line for pair in talk for line in pair] for talk in chats(window=10, count=499)]
    talks.insert(300, TWICE)
    with (file := tmp_path / "tickets.csv").open("w", newline="") as out:
        rows = csv.writer(out)
        rows.writerow(["ticket_id", "role", "message"])
        for number, talk in enumerate(talks):
            rows.writerows([f"T-{number}", SIDES[i % 2], line] for i, line in enumerate(talk))
    with dashboard(tmp_path) as address:
        page.goto(f"{address}/upload")
        page.locator("input[type=file]").set_input_files(file)
        page.get_by_role("button", name="Import 500 sessions").click(timeout=90_000)
        expect(headline(page)).to_contain_text("of 500 conversations", timeout=120_000)
        worst = page.locator(".st-key-worst .row")
        expect(worst).to_have_count(20)
        expect(page.get_by_text("remembers up to about 10 messages back")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download as CSV").click()
        table = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
        assert next(table)["session"] == "T-300"
        worst.first.click()
        expect(headline(page)).to_contain_text("asked again for the order number from message 1")
        expect(page.get_by_text("Lapses in this conversation: 2")).to_be_visible()


@pytest.mark.slow
def test_a_long_survey_can_be_cancelled_and_taken_up_again(page, tmp_path):
    Store(tmp_path / "store.duckdb").add(read_bytes(tickets(600), "tickets.csv"))
    with dashboard(tmp_path) as address:
        page.goto(f"{address}/overview")
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("You cancelled this.")).to_be_visible()
        page.get_by_role("button", name="Go on").click()
        expect(headline(page)).to_contain_text("Across 600 sessions", timeout=90_000)
        expect(page.get_by_role("button", name="Cancel")).to_have_count(0)
