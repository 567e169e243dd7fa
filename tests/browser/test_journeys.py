"""What support staff and product teams come to do, from start to finish."""

import re
import tomllib

import pytest
from playwright.sync_api import expect

from benchmarks.browsing import dashboard
from ctxreplay.policies.files import parse_policy
from tests.support.server import click_chart, click_row, headline, settle
from tests.support.shared import shared_log

JARGON = re.compile(r"\b(evict\w*|units?|blocks?|echo|literals?)\b")
SMALL_TALK = "".join(f"Agent: Try step {n}.\nCustomer: That did not help.\n" for n in range(6))
TRANSCRIPT = (
    "Customer: My kettle leaks.\nAgent: Sorry! How can I reach you?\n"
    f"Customer: At dana@example.com.\n{SMALL_TALK}Agent: What is your e-mail address?\n"
)


def click(page, name):
    settle(page)
    page.get_by_role("button", name=name).first.click()


def downloaded(page, name):
    with page.expect_download() as download:
        click(page, name)
    return download.value.path().read_text()


def upload_policy(page, text):
    file = {"name": "mine.toml", "mimeType": "text/plain", "buffer": text.encode()}
    page.locator("input[type=file]").set_input_files(file)


def test_engineering_saves_a_policy_and_support_finds_out_why_the_bot_forgot(page, address):
    page.goto(f"{address}/policy?session=sample-coach&policy=sliding-window")
    upload_policy(page, '[[strategies]]\nkind = "last-turns"\nwindow = "wobbly"')
    expect(page.get_by_test_id("stAlert")).to_contain_text("'sliding' or 'tumbling'")
    click(page, "Add a strategy")
    page.get_by_role("menuitem", name="last-turns").click()
    expect(page.get_by_text("2. last-turns")).to_be_visible()
    click(page, "Down")
    expect(page.get_by_text("1. last-turns")).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Remove", exact=True).last.click()
    expect(page.get_by_text("2. sliding-window")).to_have_count(0)
    page.get_by_role("spinbutton", name="keep exchanges").fill("3")
    page.keyboard.press("Enter")
    settle(page)
    page.get_by_role("textbox", name="Save it under a name").fill("Shop bot")
    click(page, "Save")
    expect(page.get_by_text("What if: Shop bot")).to_be_visible()
    strategies = tomllib.loads(downloaded(page, "Download as TOML"))["strategies"]
    assert strategies == [{"kind": "last-turns", "keep_exchanges": 3}]

    page.goto(f"{address}/upload")
    page.get_by_role("tab", name="Paste text").click()
    page.get_by_role("textbox").fill(TRANSCRIPT)
    click(page, "Preview")
    click(page, "Import 1 session")
    expect(headline(page)).to_contain_text("the bot may have asked again for the e-mail address")
    click_row(page.locator(".chat .row", has_text="Try step 5"))
    expect(headline(page)).to_contain_text("Now click the message")
    click_row(page.locator(".chat .row", has_text="What is your e-mail address?"))
    expect(headline(page)).to_contain_text("the bot may have asked again")
    expect(
        page.get_by_text("We cannot tell whether the bot still had message 3").first
    ).to_be_visible()
    expect(page.get_by_text("keeping fewer than 13 messages").first).to_be_visible()
    click(page, "Shop bot")
    verdict = "Under these settings, message 3 would have left the prompt at turn 5."
    expect(headline(page)).to_have_text(verdict)
    settle(page)
    assert (
        JARGON.findall(page.get_by_test_id("stMain").inner_text().partition("A note to")[0]) == []
    )
    report = downloaded(page, "Download the report")
    assert verdict in report
    assert "dana@example.com" not in report

    page.get_by_role("textbox", name="What should it have remembered?").fill("dana@example.com")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("fact=%5BEMAIL_"))
    settle(page)
    expect(headline(page)).to_have_text(verdict)
    click_row(page.locator(".row", has_text="Pin "))
    expect(headline(page)).to_contain_text("message 3 would still be in the prompt")


@pytest.mark.slow
def test_a_product_team_tunes_opens_the_worst_session_and_downloads_the_policy(page, tmp_path):
    log = shared_log("openai-chat/tau-bench-gpt-4o-airline.json")
    with dashboard(tmp_path) as address:
        page.goto(f"{address}/upload")
        page.locator("input[type=file]").set_input_files(log)
        click(page, "Import 49 sessions")
        expect(headline(page)).to_contain_text("of 49 conversations")
        page.goto(f"{address}/tune?priced_as=gpt-4o&monthly=1000")
        expect(headline(page)).to_contain_text("of 49 sessions exceed")
        click(page, "Tune on 49 sessions")
        expect(headline(page)).to_contain_text("it costs", timeout=240_000)
        expect(page.locator(".row.chosen")).to_contain_text("a month")
        policy = parse_policy(downloaded(page, "Download the policy").encode(), "policy.toml")
        assert policy.name in headline(page).inner_text()
        recommended = headline(page).inner_text()
        page.reload()
        expect(headline(page)).to_have_text(recommended)
        click_row(page.locator(".st-key-hurt .row").first)
        expect(headline(page)).to_contain_text("Under these settings")
        expect(page.get_by_text(f"What if: {policy.name}")).to_be_visible()
        page.locator(".st-key-screens").get_by_text("Findings").click()
        expect(page.get_by_text("than as-recorded ($")).to_be_visible()


@pytest.mark.slow
def test_a_compaction_opens_from_its_marker(page, tmp_path):
    log = shared_log("claude-code/entire-cli-long-compaction.jsonl")
    with dashboard(tmp_path, log) as address:
        page.goto(address)
        click_chart(page, "timeline", 159 / 174, 0.7)
        expect(page.get_by_text("The compaction before turn 160, by Claude Code")).to_be_visible()
