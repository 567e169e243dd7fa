"""Support staff's three screens, on a phone and by the keyboard alone."""

from itertools import pairwise

from playwright.sync_api import expect

from tests.support.server import headline, settle

CHAT = "Customer: My order is A-1187.\nAgent: Thanks.\nCustomer: Any news?\nAgent: Not yet."
FOCUSED = """() => {
    let node = document.activeElement;
    while (node.shadowRoot?.activeElement) node = node.shadowRoot.activeElement;
    const isControl = node.matches("button, a, input, textarea, [role=tab]");
    return isControl ? node.getAttribute("aria-label") || node.innerText : "";
}"""


def tab_to(page, words, key="Tab"):
    settle(page)
    for _ in range(80):
        page.keyboard.press(key)
        if words in page.evaluate(FOCUSED):
            return
    raise AssertionError(f"The keyboard does not reach “{words}”.")


def fits(page):
    settle(page)
    return page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")


def test_a_ticket_is_pasted_found_and_traced_by_keyboard_on_a_phone(page, address):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{address}/upload")
    tab_to(page, "Drop files")
    page.keyboard.press("ArrowRight")
    tab_to(page, "Text")
    page.keyboard.type(CHAT)
    tab_to(page, "Import")
    assert fits(page)
    page.keyboard.press("Enter")
    expect(headline(page)).to_contain_text("No lapse was found")

    page.goto(f"{address}/sessions")
    ticket = page.locator(".text", has_text="My order is A-1187.")
    assert (ticket.bounding_box()["width"] > 300, fits(page)) == (True, True)
    tab_to(page, "My order is A-1187.")
    page.keyboard.press("Enter")

    expect(headline(page)).to_contain_text("No lapse was found")
    tab_to(page, "Not yet.")
    page.keyboard.press("Enter")
    expect(headline(page)).to_contain_text("Now click the message")
    assert "Not yet." in page.evaluate(FOCUSED)
    tab_to(page, "My order is", "Shift+Tab")
    page.keyboard.press("Enter")
    expect(headline(page)).to_contain_text("We cannot tell whether the bot still had message 1")
    assert fits(page)


def test_bars_keep_their_width_on_a_phone(page, address):
    page.set_viewport_size({"width": 390, "height": 800})
    for path, key in (("priorities", "scores"), ("evictions", "lives"), ("budget", "parts")):
        view = "session=sample-coding&policy=priority&part=tool%20results%0ARead"
        page.goto(f"{address}/{path}?{view}")
        assert page.locator(f".st-key-{key} .nsewdrag").bounding_box()["width"] > 280, path


def test_the_reason_for_an_eviction_can_be_read_to_its_end_on_a_phone(page, address):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{address}/evictions?session=sample-coding&policy=priority")
    captions = page.locator(".st-key-lives .textpoint")
    expect(captions.first).to_contain_text("priority")
    boxes = [caption.bounding_box() for caption in captions.all()]
    assert max(box["x"] + box["width"] for box in boxes) < 390
    assert all(a["y"] + a["height"] < b["y"] for a, b in pairwise(boxes))


def test_the_folded_sidebar_takes_no_key_presses(page, address):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{address}/forget?session=sample-support")
    expect(headline(page)).to_contain_text("A-1187")
    settle(page)
    for _ in range(8):
        page.keyboard.press("Tab")
        assert page.get_by_test_id("stSidebar").locator(":focus").count() == 0
    confirm, dismiss = (
        page.get_by_role("button", name=name).first.bounding_box()["y"]
        for name in ("Confirm", "Dismiss")
    )
    assert confirm == dismiss
