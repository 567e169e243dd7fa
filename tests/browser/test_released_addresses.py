"""The routes and screen addresses of release 0.1.0. Clients and saved links must keep working."""

import json
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.server.serving import direct
from tests.support.server import headline, settle
from tests.support.sessions import reply, user
from tests.support.writers.span_envelopes import otlp, span
from tests.support.writers.traces import genai

LINK = {"session": "sample-support", "turn": 48, "policy": "sliding-window", "budget": 2500}
EDITED = json.dumps({"name": "mine", "strategies": [{"kind": "lru"}]})
SCREENS = {
    "": ({"block": "b1"}, "Turn 48 holds"),
    "budget": ({"part": "history"}, "The largest part of turn 48"),
    "priorities": ({"ranked_by": "sliding-window"}, "at turn 48"),
    "evictions": ({"rows": "3-20"}, "left the prompt"),
    "placement": ({"curve": "Claude-1.3"}, "At turn 48"),
    "decay": ({"plotted": "b1"}, "of the content"),
    "forget": ({"fact": "A-1187"}, "at turn 22"),
    "findings": ({}, "The worst"),
    "policy": ({"edited": EDITED}, "mine costs"),
    "compare": ({"compared": "as-recorded\nledger"}, "as-recorded"),
    "sessions": ({"search": "kettle", "order": "longest", "tag": "t"}, "no sessions"),
    "upload": ({}, "Drop a conversation"),
    "data": ({}, "The store holds"),
    "overview": (
        {"model": "m", "file": "f", "since": "2026-01-01", "until": "2026-02-01"},
        "No stored session",
    ),
    "tune": (
        {"least": 90, "window": 5000, "must_keep": "A-1187", "priced_as": "gpt-4o"}
        | {"tool_tokens": 100, "monthly": 10, "tuned": "other", "candidate": "c"},
        "exceed 5,000 tokens",
    ),
}


@pytest.mark.parametrize("path", SCREENS)
def test_a_saved_link_opens_its_screen_and_keeps_its_view(path, page, address):
    more, words = SCREENS[path]
    query = urlencode(LINK | more)
    page.goto(f"{address}/{path}?{query}")
    expect(headline(page)).to_contain_text(words)
    settle(page)
    assert dict(parse_qsl(urlsplit(page.url).query)) == dict(parse_qsl(query))


def test_the_routes(address):
    named = {"gen_ai.conversation.id": "c1", "user.id": "u1"}
    with direct(address) as client:
        sent = client.post(
            "/v1/traces", json=otlp([span(1, genai([user("q")], reply("a")) | named)])
        )
        assert (sent.status_code, sent.json()) == (200, {})
        size = client.get("/api/v1/sessions/size", params={"session": "c1"}).json()
        assert size.items() >= {"id": "c1", "turns": 1, "blocks": 2}.items()
        asked = {"session_id": "c1", "mask": True, "patterns": ["q"]}
        exported = client.post("/api/v1/memory/export", json=asked).text.splitlines()
        assert json.loads(exported[1])["text"].startswith("[MASKED_")
        deleted = client.post("/api/v1/memory/delete", json={"user_id": "u1"})
        assert deleted.json()["deleted"] == ["c1"]
        refusal = client.post("/api/v1/memory/delete", json={"session_id": "c1"})
        assert (refusal.status_code, "message" in refusal.json()) == (404, True)
