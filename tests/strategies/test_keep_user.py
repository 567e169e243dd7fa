"""The user's words go last, worked by hand."""

import pytest

from ctxreplay.engine.replay import Replay
from tests.support.sessions import call, chat, names, policy, reply, result, sized, user

TOPICS = ["rivers", "planets", "violins", "glaciers", "spices", "bridges", "comets", "ferns"]


def asking(*first, size=20, answer=100):
    """Requests that each stand alone, after these."""
    asked = [*first, *(sized(f"{topic} {topic}a {topic}b {topic}c", size) for topic in TOPICS)]
    return chat(*(one for text in asked for one in (user(text), reply(sized("so", answer)))))


def last_prompt(session, *strategies, **fields):
    replay = Replay(session, policy(*strategies, **fields))
    assert not replay.overflows
    return [block.text for block in replay.prompt(len(session.turns)).blocks]


def test_replies_go_and_every_request_stays():
    kept = names(Replay(asking(), policy("keep-user", room=400))).split()
    assert [word for word in kept if word != "so"] == TOPICS
    assert kept.count("so") < 3


def test_an_old_paste_keeps_its_ends_and_its_rules():
    paste = f"Here is the log.\n{sized('x', 400)}\nNever restart it.\n{sized('y', 400)}\nThe end."
    short = {"kind": "keep-user", "paste_tokens": 50}
    kept = last_prompt(asking("Hello there, dear machine", paste), short, room=1100)[1]
    assert len(kept) < 400
    assert all(part in kept for part in ("Here is the log.", "Never restart it.", "The end."))


def test_when_even_the_users_words_do_not_fit_their_rules_stay():
    session = asking("Hello there, dear machine", "Fine day. I'm vegetarian.", size=80, answer=9)
    kept = last_prompt(session, "keep-user", room=300)
    assert kept[:2] == ["Hello there, dear machine", "I'm vegetarian."]
    assert not any(text.startswith("rivers") for text in kept)


@pytest.mark.parametrize("memory", [(), ("ledger",)])
@pytest.mark.parametrize("size", [340, 5000])
def test_a_large_new_result_is_cut_before_the_users_words(size, memory):
    asked = [one for topic in TOPICS for one in (user(sized(topic, 30)), reply("so"))]
    session = chat(*asked[:-1], call("a"), result("a", sized("Found", size)), reply("Ok."))
    assert Replay(session, policy("keep-user", *memory, room=600)).tokens[-1] <= 603
    firsts = [text.split()[0] for text in last_prompt(session, "keep-user", *memory, room=600)]
    assert set(TOPICS) <= set(firsts)


def test_a_pin_can_match_a_kind():
    kept = names(Replay(asking(), policy("sliding-window", room=400, pins=[{"kind": "user"}])))
    assert [word for word in kept.split() if word != "so"] == TOPICS


def test_the_last_reply_is_shortened_before_a_standing_rule_goes():
    said = (user("Hi"), reply("Hello"), user("Never use emojis."), reply("Fine."))
    session = chat(*said, user("A poem?"), reply(sized("Rain", 300)), user("More"), reply("No."))
    prompt = Replay(session, policy("keep-user", room=250)).prompt(4)
    assert prompt.fits
    assert "Never use emojis." in [block.text for block in prompt.blocks]
