import json

from playwright.sync_api import expect

from tests.browser.test_uploading import MARKUP, upload
from tests.support.server import choose, headline, settle
from tests.support.sessions import reply, user


def test_upload_masked_then_export_and_delete(page, address):
    messages = [user("I am Dana, dana@example.com"), reply("Hello")]
    log = {"id": f"={MARKUP}", "title": MARKUP, "user_id": "dana@example.com", "messages": messages}
    page.goto(f"{address}/upload")
    upload(page, "chat.json", json.dumps(log).encode())
    expect(page.get_by_text("Masked here: 1 e-mail address.")).to_be_visible()
    page.get_by_role("button", name="Your own patterns").click()
    page.get_by_label("Also mask these").fill("Dana")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".chat .left .text")).to_contain_text("I am [MASKED_")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Import 1 session").click()
    page.wait_for_url("**/*session=*")

    page.goto(f"{address}/data")
    page.get_by_text("An end user", exact=True).click()
    choose(page, "End user", "dana@example.com")
    with page.expect_download() as export:
        page.get_by_role("button", name="Export 1 session").click()
    assert "Hello" in (exported := export.value.path().read_text())
    assert "dana" not in exported.lower()

    page.get_by_role("button", name="Delete…").click()
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    expect(headline(page)).to_contain_text("holds 1 session")
    page.get_by_role("button", name="Delete 1 session").click()
    expect(headline(page)).to_contain_text("holds 0 sessions")
    expect(page.locator(".row").first).to_contain_text(f"={MARKUP} · by end user")
    settle(page)
    expect(page.locator(".katex, img[src*='x.png']")).to_have_count(0)
    with page.expect_download() as audit:
        page.get_by_role("button", name="Download all of it").click()
    assert f'"delete","\'={MARKUP}"' in audit.value.path().read_text()
