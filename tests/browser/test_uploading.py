import json

from playwright.sync_api import expect

from tests.support.server import choose, click_row, headline, settle
from tests.support.sessions import call, reply, result, user

MARKUP = "$5 or $10 ![x](http://127.0.0.1:9/x.png) <b>bold</b> :red[x]"


def upload(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)


def test_a_bad_file_gets_one_message_and_a_good_one_opens_as_recorded(page, address):
    page.goto(f"{address}/sessions")
    expect(headline(page)).to_have_text("You have no sessions yet.")
    page.get_by_role("button", name="Upload a log").click()
    upload(page, "photo.json", bytes(range(256)))
    expect(page.get_by_test_id("stAlert")).to_have_text(
        "Cannot read photo.json: it is a binary file, not a log."
    )
    log = {"id": "mine", "messages": [user("Where is my parcel?"), reply("In Leeds.")]}
    upload(page, "mine.json", json.dumps(log).encode())
    page.get_by_role("button", name="Import 1 session").click()
    expect(headline(page)).to_contain_text("No lapse was found")
    expect(page.get_by_text("prompt: rebuilt").first).to_be_visible()

    page.goto(f"{address}/sessions?search=leeds")
    expect(headline(page)).to_have_text("1 of 1 session match.")
    click_row(page.locator(".row", has_text="Where is my parcel?"))
    expect(headline(page)).to_contain_text("Turn 1 holds")


def test_log_text_is_shown_literally(page, address):
    messages = [user(MARKUP), call("a", tool="<i>$x$</i>"), result("a", MARKUP), reply("Done")]
    page.goto(f"{address}/upload")
    upload(page, "$1 or $2 :red[x].json", json.dumps({"id": "odd", "messages": messages}).encode())
    assert page.get_by_role("heading", level=3).inner_text().replace("\u2060", "") == (
        "$1 or $2 :red[x].json"
    )
    page.get_by_role("button", name="Import 1 session").click()
    expect(page.locator(".row .text").first).to_have_text(MARKUP)
    page.goto(f"{address}/budget?session=odd&part=goal")
    expect(page.locator(".ytick").first).to_contain_text("$5 or $10 ![x](")
    page.goto(f"{address}/budget?session=odd&part=tool%20results")
    expect(page.locator(".ytick").first).to_have_text("<i>$x$</i>")
    settle(page)
    expect(page.locator(".katex, img[src*='x.png']")).to_have_count(0)


def test_paste_a_chat_correct_the_customer_and_import(page, address):
    page.goto(f"{address}/upload")
    page.get_by_role("tab", name="Paste text").click()
    page.get_by_role("textbox").fill(f"Sam: Good morning.\nDana: {MARKUP}\nSam: It is $5.")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".chat .left .text")).to_have_text(["Good morning.", "It is $5."])
    expect(page.get_by_text("so this is a guess")).to_be_visible()

    page.get_by_role("radiogroup", name="Dana").get_by_text("Customer").click()
    expect(page.locator(".chat .left .text")).to_have_text([MARKUP])
    expect(page.locator(".katex, img[src*='x.png']")).to_have_count(0)
    page.get_by_text("Optional: add what the log lacks").click()
    page.get_by_role("textbox", name="System prompt").fill("Be brief.")
    page.get_by_role("button", name="Import 1 session").click()
    expect(headline(page)).to_contain_text("No lapse was found")
    page.goto(page.url.replace("/forget", "/"))
    expect(headline(page)).to_contain_text("Turn 2 holds")
    expect(page.locator(".row .text")).to_contain_text(["Be brief.", "Good morning.", MARKUP])


def test_a_table_asks_for_its_columns_and_the_order_of_its_dates(page, address):
    page.goto(f"{address}/upload")
    upload(page, "chat.csv", b"Wer;Was;Time;Chat\nDana;Help;2/3/26;1\nSam;Yes;3/3/26;1\nJo;Hi;;2")
    expect(page.get_by_test_id("stAlert")).to_contain_text("which column holds the text is unclear")
    choose(page, "Message", "Was")
    choose(page, "Who wrote it", "Wer")
    page.get_by_text("The day", exact=True).click()
    expect(page.locator(".chat .left")).to_contain_text("02 Mar 2026")
    expect(page.get_by_role("button", name="Import 2 sessions")).to_be_visible()


def test_a_list_of_messages_is_divided_by_a_field_that_the_user_names(page, address):
    said = [(phone, role) for phone in ("555-0100", "555-0101") for role in ("user", "assistant")]
    rows = [{"phone": phone, "role": role, "content": f"{role} {phone}"} for phone, role in said]
    page.goto(f"{address}/upload")
    upload(page, "rows.json", json.dumps(rows).encode())
    expect(page.get_by_test_id("stAlert")).to_contain_text("'phone' may tell several apart")
    choose(page, "Conversation or ticket", "phone")
    expect(page.get_by_role("button", name="Import 2 sessions")).to_be_visible()


def test_a_guessed_ticket_column_and_a_one_sided_chat_are_shown_and_corrected(page, address):
    rows = ["Vorgang;Sender;Text", "17;AI SATO;Late", "17;Bot;Sorry", "18;Jo;Lost", "18;Bot;Oh"]
    page.goto(f"{address}/upload")
    upload(page, "tickets.csv", "\n".join(rows).encode())
    expect(page.get_by_role("button", name="Import 2 sessions")).to_be_visible()
    expect(page.get_by_text("Conversation or ticket")).to_be_visible()
    expect(page.get_by_test_id("stAlert")).to_contain_text("only the agent's side speaks.")
    page.get_by_role("radiogroup", name="AI SATO").get_by_text("Customer").click()
    expect(page.locator(".chat .left .text")).to_have_text(["Late"])
    expect(page.get_by_test_id("stAlert")).to_have_count(0)
