"""Export, deletion, masking, retention and the audit log, as the server applies them."""

import json

import anyio
import pytest
from anyio.from_thread import start_blocking_portal

from ctxreplay import privacy, server
from ctxreplay.readers import read_bytes
from ctxreplay.store import Store
from tests.server.serving import client
from tests.support.sessions import reply, user
from tests.support.writers.span_envelopes import key_values, otlp, span
from tests.support.writers.traces import genai

ADDRESS = "dana@example.com"


def said(id, session, user_id, words):
    named = {"session.id": session, "user.id": user_id}
    return span(id, genai([user(words)], reply("Noted.")) | named, trace=id)


def send(*spans, **settings):
    assert client(**settings).post("/v1/traces", json=otlp(spans)).json() == {}


def ask(action, **body):
    return client().post(f"/api/v1/memory/{action}", json=body)


def everything():
    """Every row of every table."""
    rows = Store().database.rows
    return repr([rows(f"FROM {table}") for (table,) in rows("SHOW TABLES")])


def ids():
    return sorted(one.id for one in Store().listings())


@pytest.fixture
def received():
    stray = span(4, {"user.id": "u1", "note": "stray-words"}, trace=4)
    send(said(1, "a", "u1", ADDRESS), said(2, "b", "u1", "Hi"), said(3, "c", "u2", "Hey"), stray)


def test_an_export_reads_back_unchanged_or_masked(received):
    exported = read_bytes(ask("export", user_id="u1").content, "export")
    assert sorted(one.id for one in exported) == ["a", "b"]
    assert all(one.blocks == Store().load(one.id).blocks for one in exported)
    assert ADDRESS in ask("export", session_id="a").text
    masked = ask("export", session_id="a", mask=True, patterns=["Noted"]).text
    assert (ADDRESS in masked, "Noted" in masked, "[EMAIL_" in masked) == (False, False, True)


def test_deleting_takes_the_raw_spans_too_and_is_logged(received):
    assert all(words in everything() for words in (ADDRESS, "stray-words", "Hey"))
    assert sorted(ask("delete", user_id="u1").json()["deleted"]) == ["a", "b"]
    left = everything()
    assert (ADDRESS in left, "stray-words" in left, ids()) == (False, False, ["c"])
    assert ask("delete", session_id="c").json() == {"deleted": ["c"]}
    assert "Hey" not in everything()
    logged = {(entry.action, entry.session, entry.via) for entry in Store().audit.entries()}
    deeds = {"import": "traces", "delete": "route"}
    assert logged == {(action, id, via) for id in "abc" for action, via in deeds.items()}


def test_refusals_change_nothing(received):
    for action, body, status, cause in [
        ("delete", {}, 400, "either"),
        ("delete", {"session_id": "a", "user_id": "u2"}, 400, "either"),
        ("delete", {"session_id": 7}, 400, "session_id"),
        ("delete", {"session_id": "z"}, 404, "No stored session"),
        ("export", {"user_id": "z"}, 404, "No stored session"),
        ("export", {"session_id": "a", "masked": True}, 400, "masked"),
        ("export", {"session_id": "a", "patterns": ["("]}, 400, "no regular expression"),
        ("export", {"session_id": "a" * 70_000}, 413, "64 KiB"),
    ]:
        response = ask(action, **body)
        assert (response.status_code, cause in response.json()["message"]) == (status, True)
    form = client().post("/api/v1/memory/delete", content=json.dumps({"session_id": "a"}))
    assert (form.status_code, ids()) == (415, ["a", "b", "c"])


def test_a_damaged_store_does_not_pass_for_an_empty_one(store_path):
    store_path.parent.mkdir()
    store_path.write_text("something else")
    assert ask("delete", session_id="a").status_code == 503


def test_masked_traces_leave_the_original_nowhere():
    secrets = [ADDRESS, "4111 1111 1111 1111", "hunter2-x9", "Zürich"]
    words = f"I am\n{ADDRESS} in Zürich, card {secrets[1]}, password: hunter2-x9"
    request = otlp([said(1, "s", ADDRESS, words), span(2, {"tool.output": "hunter2-x9"})])
    last = request["resourceSpans"][0]["scopeSpans"][0]["spans"][-1]
    last |= {"name": f"mail {ADDRESS}", "status": {"message": ADDRESS}}
    last["events"] = [{"name": "exception", "attributes": key_values({"message": ADDRESS})}]
    assert client(masks=True, patterns=("Zürich",)).post("/v1/traces", json=request).json() == {}

    stored = everything()
    assert [secret for secret in [*secrets, "rich"] if secret in stored] == []
    session = Store().load("s")
    assert session.user_id.startswith("[EMAIL_")
    assert session.first_request.startswith(f"I am\n{session.user_id} in [MASKED_")
    assert ask("delete", user_id=ADDRESS).json() == {"deleted": ["s"]}


def test_retention_is_applied_at_the_start_and_again_while_it_runs(received, monkeypatch):
    def age(table, column, condition):
        with Store().database.writing() as connection:
            connection.execute(f"UPDATE {table} SET {column} = '2020-01-01' WHERE {condition}")

    async def run():
        async with server.enforcing_retention(Store()):
            assert (ids(), "stray-words" in everything()) == (["b", "c"], True)
            age("spans", "received", "true")
            age("sessions", "imported", "id = 'b'")
            with anyio.fail_after(60):
                while ids() != ["c"] or "stray-words" in everything():
                    await anyio.sleep(0.2)

    monkeypatch.setattr("ctxreplay.server.retention._SECONDS", 0.1)
    privacy.set_retention(Store(), 30)
    age("sessions", "imported", "id = 'a'")
    with start_blocking_portal() as portal:  # Playwright may have a loop running in this thread
        portal.call(run)
    assert Store().database.rows("SELECT session FROM spans") == [("c",)]
