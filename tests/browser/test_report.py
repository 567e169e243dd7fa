from playwright.sync_api import expect

import ctxreplay as cr
from ctxreplay.analysis.forgetting.fixes import smallest_fixes
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.report import report
from tests.support.explaining import buried, run
from tests.support.sessions import chat

MARKUP = "<b>x</b></script><!-- $5 or $10"


def test_the_report_opens_offline_and_shows_log_text_literally(page, tmp_path):
    messages = buried(f"{MARKUP} My order number is A-1187.", gap=14)
    ran = run(chat(*messages, title=MARKUP, id=MARKUP), "sliding-window", room=1200, name=MARKUP)
    found = cr.trace(ran, "A-1187")
    fixes = smallest_fixes(ran.replay, Fact.typed("A-1187"), found)
    file = tmp_path / "report.html"
    file.write_text(report(ran, found.turn, found, fixes), "utf-8")
    addresses, errors = [], []
    page.on("request", lambda request: addresses.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    page.goto(file.as_uri())
    expect(page.locator(".js-plotly-plot .cartesianlayer")).to_have_count(4)
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator(".verdict")).to_contain_text(found.sentence)
    expect(page.locator("blockquote").first).to_contain_text(MARKUP)
    expect(page.locator(".textpoint", has_text="<b>x</b>")).to_have_count(1)
    expect(page.get_by_text("lost 4 things that later replies needed").first).to_be_visible()
    assert (addresses, errors) == ([file.as_uri()], [])


def test_many_reports_do_not_use_up_the_browsers_connections(page, address):
    page.goto(f"{address}/forget")
    for _ in range(8):
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the report").click()
        assert download.value.path().stat().st_size > 1_000_000
