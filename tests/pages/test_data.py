"""The Data screen, and what the other screens do for it."""

import pytest

import ctxreplay as cr
from ctxreplay import privacy
from ctxreplay.store import Store
from pages.state import cache
from tests.support.explaining import buried
from tests.support.memory import texts_that_hold
from tests.support.private import kinds
from tests.support.screens import SESSION_SCREENS, headline, screen
from tests.support.sessions import chat, exchanges, user


@pytest.fixture
def store():
    Store().add([chat(*exchanges(2), id=id) for id in ("a", "b")])
    return Store()


def test_a_view_is_logged_once_and_leaves_the_caches_valid(store):
    stamp = store.database.stamp
    screen("pages/prompt.py", session="a").run()
    assert [entry[1:4] for entry in store.audit.entries() if entry.action == "view"] == [
        ("view", "a", "dashboard")
    ]
    assert store.database.stamp == stamp


def test_no_cache_keeps_a_word_of_a_session_that_was_erased_elsewhere(store):
    halves = "Zq7xw", "v93k"

    def look_at_everything():
        word = "".join(halves)
        said = f"I live in {word}. I prefer {word}. My order number is {word}-1187."
        store.add([chat(*buried(said, answer=f"It is {word}-1187."), id="c")])
        for name in ("as-recorded", "priority", "layered-memory", "coding-agent"):
            for file in SESSION_SCREENS:
                screen(file, session="c", policy=name, budget=400, fact=f"{word}-1187")
        for name in cr.presets():
            cr.trace(cache.run(cache.session("c"), cr.load_policy(name, budget=400)), word)
        screen("pages/overview.py")

    cache.forget_erased()
    look_at_everything()
    privacy.delete(store, privacy.find_case(store, "c"))
    screen("pages/data.py")  # Streamlit keeps the variables of the last screen that ran
    assert texts_that_hold(*halves)
    cache.forget_erased()
    assert texts_that_hold(*halves) == []


def test_a_retention_period_that_would_delete_something_asks_first(store):
    with store.database.writing() as connection:
        connection.execute("UPDATE sessions SET imported = imported - INTERVAL 10 DAYS")
    app = screen("pages/data.py")
    app.number_input[0].set_value(30)
    assert headline(app.button("save").click().run()).endswith("for 30 days.")
    app.number_input[0].set_value(7)
    assert app.button("save").click().run().button("agree").label == "Delete 2 sessions"
    assert (privacy.retention_days(store), len(store.listings())) == (30, 2)


def test_with_no_vocabulary_a_screen_opens_with_estimates_and_says_how_to_get_counts(
    monkeypatch, tmp_path
):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    Store().add([chat(user("Hello"), id="a")])
    app = screen("pages/prompt.py", session="a")
    assert any("tokens: estimated" in badge.value for badge in app.markdown)
    assert sum("TIKTOKEN_CACHE_DIR" in line.proto.body for line in app.get("html")) == 1


def test_a_fact_typed_for_a_masked_session_reaches_the_address_as_its_placeholder():
    said = chat(user("My card is 4111 1111 1111 1111"), *exchanges(2), id="m")
    Store().add([privacy.Masker(Store()).session(said)])
    app = screen("pages/forget.py", session="m")
    for typed in ("4111111111111111", "4242 4242 4242 4242"):
        app.text_input("fact_widget").set_value(typed).run()
        assert kinds(app.session_state["view"].fact) == "CARD"
    assert "4242" not in headline(app)


def test_a_link_to_a_deleted_ticket_says_so_and_names_no_command(store):
    with pytest.raises(AssertionError, match="may have been deleted") as said:
        screen("pages/forget.py", session="gone")
    assert "ctxreplay sessions" not in str(said.value)
