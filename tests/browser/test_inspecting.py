import json
import re

import pytest
from playwright.sync_api import expect

import ctxreplay as cr
from benchmarks.browsing import dashboard
from benchmarks.workloads import tool_session_messages
from ctxreplay.samples import samples
from tests.support.server import choose, click_chart, click_row, headline, settle


def test_the_first_run_shows_a_samples_lapse_and_leads_to_its_fix(page, address):
    page.goto(address)
    expect(page.get_by_text("Message 3 left the prompt at turn 9.")).to_be_visible()
    expect(page.get_by_text("prompt: recorded").first).to_be_visible()
    page.get_by_role("button", name="Why, and the fix").click()
    expect(headline(page)).to_contain_text("At turn 11 the bot went against “She uses a walking")
    click_row(page.locator(".row", has_text="Change keep_first from 0 to 3"))
    expect(page.get_by_text("message 3 would still be in the prompt").first).to_be_visible()
    page.get_by_role("button", name="Reset").click()
    expect(page.get_by_text("prompt: recorded").first).to_be_visible()


def test_the_turn_moves_and_stays_across_screens(page, address):
    page.goto(f"{address}/?session=sample-support&policy=sliding-window&turn=10")
    page.get_by_role("button", name="Next", exact=True).click()
    expect(headline(page)).to_contain_text("Turn 11 holds")
    choose(page, "Turn", "The order number is")
    expect(headline(page)).to_contain_text("Turn 2 holds")
    page.get_by_role("button", name="Jump to").click()
    page.get_by_role("menuitem", name="Next eviction (turn 25)").click()
    expect(headline(page)).to_contain_text("Turn 25 holds")
    page.locator(".st-key-screens").get_by_text("Priorities").click()
    expect(headline(page)).to_contain_text("evicted at turn 25; next to go")
    expect(page).to_have_url(re.compile(r"/priorities\?.*turn=25.*policy=sliding-window"))


def test_a_click_on_a_bar_moves_the_turn(page, address):
    page.goto(f"{address}/?session=sample-support")
    expect(headline(page)).to_contain_text("Turn 55 holds")
    for turn in (20, 41):
        click_chart(page, "timeline", (turn - 0.5) / 55, 0.8)
        expect(headline(page)).to_contain_text(f"Turn {turn} holds")


def test_a_chart_follows_the_turn_and_the_budget_in_place(page, address):
    page.goto(f"{address}/?session=sample-support&policy=sliding-window&budget=2000&turn=10")
    plot = page.locator(".js-plotly-plot").element_handle()

    def the_line_is_at(turn):
        page.wait_for_function(
            """share => {
                const [area, line] = [".nsewdrag", ".chart .cursor"].map(
                    name => document.querySelector(name).getBoundingClientRect());
                return Math.abs(line.x - area.x - share * area.width) < 2;
            }""",
            arg=(turn - 0.5) / 55,
        )

    the_line_is_at(10)
    page.get_by_role("button", name="Jump to").click()
    page.get_by_role("menuitem", name="Last turn").click()
    the_line_is_at(55)
    expect(page.locator(".ytick", has_text="4,000")).to_have_count(0)
    page.get_by_role("slider", name="Budget in tokens").press("End")
    expect(page.locator(".ytick", has_text="4,000")).to_have_count(1)
    assert plot.evaluate("plot => plot.isConnected")


def test_a_jump_goes_to_the_next_finding(page, address):
    policy = cr.load_policy("sliding-window", budget=2000)
    found = cr.replay(samples()["sample-support"], policy).findings
    following = min(turn for finding in found for turn in finding.turns if turn > 3)
    page.goto(f"{address}/?session=sample-support&policy=sliding-window&budget=2000&turn=3")
    page.get_by_role("button", name="Jump to").click()
    page.get_by_role("menuitem", name="Next finding").click()
    expect(headline(page)).to_contain_text(f"Turn {following} holds")


def test_the_budget_drills_from_section_to_tool_to_file(page, address):
    page.goto(f"{address}/budget?session=sample-coding&part=tool%20results")
    expect(page.get_by_role("heading", name="tool results:")).to_be_visible()
    click_chart(page, "parts", 0.05, 0.37)
    expect(page.get_by_role("heading", name="Read:")).to_be_visible()
    expect(page.locator(".ytick", has_text="collector.py").first).to_be_visible()
    expect(page.locator(".bartext", has_text="4 blocks")).to_be_visible()


def test_evictions_opens_on_what_was_missed_and_a_row_opens_its_block(page, address):
    page.goto(f"{address}/evictions?session=sample-support&policy=sliding-window")
    expect(headline(page)).to_contain_text("Later replies needed")
    first = page.locator(".st-key-lives .textpoint").first
    expect(first).to_contain_text(re.compile("A-1187.*forgotten at turn 48.*sliding-window"))
    left_at = re.search(r"dropped at turn (\d+)", first.text_content())[1]
    click_chart(page, "lives", (int(left_at) - 3) / 55, 0.8 / 10.05)
    expect(page.get_by_text(f"It was dropped at turn {left_at} by sliding-window")).to_be_visible()


def test_a_share_replays_at_once_and_shows_the_remainder(page, address):
    page.goto(f"{address}/budget?session=sample-support&policy=sliding-window")
    expect(page.locator(".st-key-allocation")).to_contain_text("unallocated 100%")
    settle(page)
    before = headline(page).inner_text()
    page.get_by_role("slider", name="tool results").press("ArrowRight")
    expect(page.locator(".st-key-allocation")).to_contain_text("tool results 0%")
    expect(page.locator(".table")).to_contain_text("these shares")
    expect(headline(page)).not_to_have_text(before)
    settle(page)
    after = headline(page).inner_text()
    page.reload()
    expect(headline(page)).to_have_text(after)
    choose(page, "Policy", "lru")
    expect(page.get_by_text("What if: lru, edited")).to_be_visible()
    expect(page.locator(".st-key-allocation")).to_contain_text("tool results 0%")


def test_a_long_block_can_be_read_whole_and_pinned_as_recorded(page, tmp_path):
    said = [
        {"role": "user", "content": "word " * 9000 + "THE END"},
        {"role": "assistant", "content": "Ok"},
    ]
    (log := tmp_path / "long.json").write_text(json.dumps(said))
    with dashboard(tmp_path, log) as fresh:
        page.goto(fresh)
        row = page.locator(".st-key-prompt .row").first
        click_row(row)
        page.get_by_role("button", name="Show 15,007 more characters").first.click()
        expect(row.locator(".body")).to_contain_text("THE END")
        click_row(row.get_by_role("button", name="Pin it, and simulate priority"))
        expect(page.get_by_text("With your pin, which other policies get too.")).to_be_visible()


def test_two_sessions_stand_side_by_side(page, address):
    page.goto(f"{address}/compare?session=sample-support&turn=3")
    page.get_by_role("radio", name="Two sessions").click()
    expect(headline(page)).to_contain_text("The two runs first differ at turn 1, in system prompt")
    expect(page.locator(".st-key-lacks")).to_contain_text("never had it")


def test_a_prompt_downloads_as_a_request(page, address):
    page.goto(f"{address}/?session=sample-support&turn=2")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download as a request").click()
    request = json.loads(download.value.path().read_text())
    assert request["model"] == "gpt-4o"
    assert [m["role"] for m in request["messages"]] == ["system", "user", "assistant", "user"]


def test_a_deep_link_to_a_freshly_started_server(page, tmp_path):
    with dashboard(tmp_path) as fresh:
        page.goto(f"{fresh}/placement?session=sample-research&turn=21&policy=keep-all")
        expect(headline(page)).to_contain_text("At turn 21, ")
        expect(page.get_by_text("What if: keep-all")).to_be_visible()
        expect(page.locator(".st-key-screens").get_by_text("Decay")).to_be_visible()


def test_a_click_on_the_areas_of_a_long_session_moves_the_turn(page, tmp_path):
    (log := tmp_path / "long.json").write_text(json.dumps(tool_session_messages(300)))
    with dashboard(tmp_path, log) as fresh:
        page.goto(fresh)
        expect(headline(page)).to_contain_text("Turn 300 holds")
        click_chart(page, "timeline", 0.5, 0.9)
        expect(headline(page)).not_to_contain_text("Turn 300 holds")
        assert int(headline(page).inner_text().split()[1]) == pytest.approx(150, abs=2)


def test_the_chat_follows_a_value_that_a_reply_lacked(page, address):
    page.goto(f"{address}/forget?session=sample-support&policy=sliding-window&turn=2")
    bad_reply = page.locator(".chat .row", has_text="the bad reply")
    expect(bad_reply).to_contain_text("turn 2")
    click_row(page.locator(".st-key-unmet .row", has_text="turn 45").first)
    expect(bad_reply).to_contain_text("turn 45")
    settle(page)
    chat, box = page.locator(".chat").bounding_box(), bad_reply.bounding_box()
    assert chat["y"] <= box["y"] < chat["y"] + chat["height"]


@pytest.mark.parametrize("pause", [150, 300])
def test_no_key_press_on_a_slider_is_lost_while_the_page_runs(page, address, pause):
    page.goto(f"{address}/budget?session=sample-coding&policy=priority")
    expect(page.locator(".st-key-allocation")).to_contain_text("unallocated 100%")
    settle(page)
    page.get_by_role("slider", name="tool results").focus()
    for _ in range(21):
        page.keyboard.press("ArrowRight")
        page.wait_for_timeout(pause)
    expect(page.locator(".st-key-allocation")).to_contain_text("tool results 20%")
