"""Whose a ticket is, what becomes of it when it comes again, and finding all of a customer."""

from dataclasses import replace

import pytest

from ctxreplay import InputError, privacy
from ctxreplay.privacy import Masker, cases, find_case
from ctxreplay.readers import read_bytes, read_file
from ctxreplay.readers.archives import files_in
from ctxreplay.readers.options import ImportOptions
from ctxreplay.store import Store
from tests.support.private import files_with, findable, kinds
from tests.support.sessions import chat, reply, user

TALK = (
    ("Bot", "Hello, how can I help?"),
    ("Customer", "My samovar is broken and I would like a refund to ana@example.com"),
    ("Sam", "Check the warranty first"),
    ("Bot", "I am sorry. I will arrange that."),
)


def ticket(id="1001", talk=TALK, status="open", whose="c-7", heading="customer_id", **options):
    rows = (f"{id},{who},{said!r},{status},{whose * (who == 'Customer')}" for who, said in talk)
    text = "\n".join((f"ticket_id,speaker,text,status,{heading}", *rows)).replace("'", '"')
    return read_bytes(text.encode(), "tickets.csv", **options)[0]


@pytest.fixture
def store():
    return Store()


def added(store, *sessions):
    return [(one.id, one.outcome) for session in sessions for one in store.add([session])]


@pytest.mark.parametrize(
    "heading",
    ["customer_id", "user_id", "User ID", "Requester email", "Customer email", "Email", "End user"],
)
def test_the_end_user_is_on_the_customers_rows(heading):
    assert ticket(heading=heading).user_id == "c-7"


def test_an_agents_own_address_is_not_the_end_user():
    text = "ticket,role,text,email\n1,agent,Hello?,sam@shop.example\n1,customer,Hi,ana@example.com"
    assert read_bytes(text.encode(), "a.csv")[0].user_id == "ana@example.com"


def test_the_column_can_be_chosen_and_a_paste_can_be_given_one():
    assert ticket(heading="Konto").user_id is None
    assert ticket(heading="Konto", columns={"user": "Konto"}).user_id == "c-7"
    assert ticket(columns={"user": "none"}).user_id is None
    assert read_bytes(b"Customer: Hi\nAgent: Hello", "a.txt", end_user=" c-8")[0].user_id == "c-8"


def test_the_customers_names_are_offered_and_masked_in_their_own_tickets(store):
    text = (
        "ticket,role,text,Customer name\n1,customer,I am ZORA QUILL,Zora Quill\n"
        "1,agent,Hi Zora. You will get a quill.,\n2,customer,Is Zora in?,Will\n2,agent,I will ask,"
    )
    reading = read_file(next(files_in(text.encode(), "a.csv")), ImportOptions())
    assert reading.understood.customers == [("Zora Quill",), ("Will",)]
    masked = map(Masker(store).session, reading.sessions, reading.understood.customers)
    assert [kinds(block.text) for one in masked for block in one.blocks] == [
        *("I am NAME", "Hi NAME. You will get a quill."),
        *("Is Zora in?", "I will ask"),
    ]


@pytest.mark.parametrize(
    "again",
    [
        {"status": "solved"},
        {"customer": ["Customer", "Sam"]},
        {"private": "Sam"},
        {"status": "solved", "talk": (*TALK, ("Customer", "Thanks"))},
        {"status": "solved", "whose": ""},
    ],
)
def test_the_same_ticket_again_updates_it(store, again):
    assert added(store, ticket(), new := ticket(**again))[1] == ("1001", "replaced")
    assert store.load("1001") == replace(new, user_id="c-7")
    assert added(store, new) == [("1001", "unchanged")]


def test_an_earlier_export_changes_nothing_and_another_ticket_is_kept_beside(store):
    other = ticket(talk=(TALK[0], ("Customer", "Where is my kettle?"), TALK[3]), whose="")
    assert added(store, ticket(status="solved"), ticket(talk=TALK[:3]), other)[1:] == [
        ("1001", "unchanged"),
        ("1001~2", "added"),
    ]
    assert find_case(store, "1001").ids == ("1001",)
    assert find_case(store, "1001").related == {"1001~2": cases.NAMESAKE}


def test_a_ticket_goes_with_its_other_versions(store):
    edited = ticket(talk=(*TALK[:3], ("Bot", "No refund, sorry.")), whose="")
    added(store, ticket(), edited, Masker(store).session(ticket(whose="")))
    for whose in ({"session": "1001"}, {"session": "1001~3"}, {"user": "c-7"}):
        case = find_case(store, **whose)
        assert (sorted(case.ids), case.related) == (["1001", "1001~2", "1001~3"], {})


def test_a_customer_is_found_in_copies_and_mentions_and_nobody_else_is(store):
    def unowned(id, said):
        return chat(user(said), reply("Noted"), id=id)

    alike = (TALK[0], ("Customer", TALK[1][1].replace("ana@", "ben@")), *TALK[2:])
    added(
        store,
        *(ticket(), ticket("pasted", whose=""), ticket("alike", alike, whose="")),
        *(ticket("bens", whose="c-70"), unowned("by-id", "About C-7.")),
        *(unowned("longer-id", "About c-77"), unowned("another", "diana@example.com")),
    )
    privacy.delete(store, find_case(store, "bens"))
    added(store, Masker(store).session(unowned("by-address", "Write to Ana@example.com")))
    case = find_case(store, user="c-7")
    assert (case.ids, case.included) == (("1001", "pasted"), {"pasted": cases.COPY})
    assert case.related == dict.fromkeys(("by-id", "by-address"), cases.MENTION)
    assert "Still stored: by-id" in case.outcome
    privacy.delete(store, find_case(store, user="c-7", related=True))
    assert sorted(one.id for one in store.listings()) == ["alike", "another", "longer-id"]


def test_it_is_no_success_while_their_ticket_stays_under_another_name(store):
    added(store, ticket(), ticket(whose="ana@example.com"))
    case = find_case(store, user="c-7")
    assert (case.ids, case.leaves_copy) == (("1001",), True)
    assert case.outcome.startswith("Not complete.")


def test_it_is_no_success_if_a_ticket_arrived_since_the_user_was_asked(store):
    added(store, ticket())
    case = find_case(store, user="c-7")
    added(store, ticket("1002"))
    with pytest.raises(InputError, match="not wholly deleted: 1002 arrived"):
        privacy.delete(store, case)


def test_an_answer_that_was_in_flight_is_not_written_after_the_deletion(store, store_path):
    added(store, ticket())
    paying, late = Store(), findable(1)
    privacy.delete(store, find_case(store, "1001"))
    paying.results.keep("1001", {b"key": late.encode()})
    paying.marks.set("1001", [late], True)
    paying.results.keep("a log that was never imported", {b"key": b"kept"})
    assert files_with(late, store_path) == []
    assert store.results.of("a log that was never imported") == {b"key": b"kept"}
    Store().results.keep("1001", {b"key": b"asked for anew"})
    assert store.results.of("1001") == {b"key": b"asked for anew"}


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("Ana@example.com", ["1001", "raw"]),
        ("ana@example.com samovar", ["1001"]),
        ("sam warranty", ["1001"]),
        ("zora", ["raw"]),
        ("İstanbul", ["raw"]),
        ("ISTANBUL strasse", ["raw"]),
        ("samovar broken", ["1001"]),
        ('"samovar broken"', []),
        ('"samovar is broken"', ["1001"]),
        ("samovar İstanbul", []),
    ],
)
def test_search(store, words, found):
    raw = chat(user("ana@example.com, İstanbul, Straße 4") | {"name": "Zora"}, id="raw")
    added(store, raw, Masker(store).session(ticket()))
    assert [one.id for one in privacy.search(store, words)] == found


def test_a_masked_line_is_a_copy_only_of_what_it_masks(store):
    def cancelling(id, address, whose=""):
        said = (("Customer", "I would like to cancel my subscription please"), ("Bot", "Address?"))
        return ticket(
            id, (*said, ("Customer", f"{address} 07911 123456"), ("Bot", "Done.")), whose=whose
        )

    added(store, Masker(store).session(cancelling("1", "ines@example.org", "c-7")))
    added(store, cancelling("2", "bob@example.org"), cancelling("3", "ines@example.org"))
    added(store, cancelling("1", "bob@example.org"))
    case = find_case(store, user="c-7")
    assert (case.ids, case.related) == (("1", "3"), {"1~2": cases.NEAR})
    assert case.taking(store, []).ids == ("1",)


def test_a_ticket_is_found_under_its_masked_id_too(store):
    added(store, ticket("4158675309"), Masker(store).session(ticket("4158675309")))
    assert [kinds(id) for id in find_case(store, "4158675309").ids] == ["4158675309", "PHONE"]


@pytest.mark.parametrize(
    ("stored", "typed"),
    [("Ines Varga <Ines@example.org>", "ines@example.org"), ("+44 7911 123456", "+447911123456")],
)
def test_an_end_user_is_found_however_their_id_is_written(store, stored, typed):
    added(store, ticket(whose=stored, heading="Kunden-E-Mail" if "@" in stored else "End user"))
    assert find_case(store, user=typed).ids == ("1001",)


@pytest.mark.parametrize("typed", ["c-7", "ines@example.org"])
def test_an_id_and_an_address_on_one_ticket_are_one_customer(store, typed):
    both = ticket(whose="c-7,ines@example.org", heading="customer_id,Requester email")
    added(store, Masker(store).session(both), ticket("2", TALK[:2], whose="ines@example.org"))
    assert (both.user_id, find_case(store, user=typed).ids) == ("c-7", ("1001", "2"))


def test_an_agents_address_and_a_filler_are_nobody():
    text = "ticket,role,text,email\n1,customer,Hi,N/A\n1,agent,Hello?,sam@shop.example"
    assert read_bytes(text.encode(), "a.csv")[0].user_id is None


def test_a_strangers_ticket_that_holds_the_same_words_replaces_nothing(store):
    asked = (("Customer", "Where is my order?"), ("Bot", "It ships today."))
    longer = (("Customer", "Bob here. Where is my order?"), ("Bot", "Hi Bob. It ships today."))
    assert added(store, ticket(talk=asked), ticket(talk=longer, whose=""))[1] == ("1001~2", "added")


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("José Núñez", "Soy Jose Nunez", "Soy NAME"),
        ("田中太郎", "田中様、田中 太郎様", "NAME様、NAME様"),
        ("Иван Петров", "Ивану Петрову", "NAME NAME"),
    ],
)
def test_a_name_is_masked_as_people_write_it(store, name, text, expected):
    assert kinds(Masker(store).session(chat(user(text)), [name]).blocks[0].text) == expected
