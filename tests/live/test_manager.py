import base64
import io
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import UTC, datetime

import pytest
from openai.types.chat import ChatCompletionMessage
from PIL import Image

from ctxreplay import ContextManager, InputError, load_policy, read
from ctxreplay.engine.loop import ReplayLoop
from ctxreplay.live import handover
from ctxreplay.live.apis import content
from ctxreplay.model import Kind
from ctxreplay.tokens.counter import TokenCounter
from tests.live.conversing import START, converse, opening_words, replayed
from tests.support.sessions import call, exchanges, policy, reply, result, system, tool, user

WINDOW = policy("sliding-window", room=30)
"""Three messages of `exchanges`, the goal among them."""


@pytest.fixture
def manager():
    return ContextManager(WINDOW, "gpt-4o")


def test_it_returns_a_request_that_fits(manager):
    sent = converse(manager, [system("rules"), *exchanges(3)])
    assert list(map(opening_words, sent)) == ["rules u1", "rules u1 a1 u2", "rules u1 a2 u3"]
    assert (sent[0].keys(), sent[0]["model"], manager.fits) == ({"model", "messages"}, "gpt-4o", 1)


def test_a_request_that_cannot_fit_is_sent_whole_and_marked(manager):
    assert manager.prepare([user("word " * 50)])["messages"] == [user("word " * 50)]
    assert not manager.fits


def test_it_can_join_a_conversation_that_is_under_way(manager):
    messages = [reply("Welcome"), *exchanges(3)]
    assert opening_words(manager.prepare(messages[:-1])) == "u1 a2 u3"
    assert len(manager.session.turns) == 4


def test_a_call_reads_counts_and_folds_only_what_is_new(manager, monkeypatch):
    messages, tools, work = [system("rules"), *exchanges(40)], [tool("search")], []
    manager.prepare(messages[:-3], tools)

    def note(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: work.append(name) or real(*given))

    note(content, "read_message")
    note(TokenCounter, "content")
    note(ReplayLoop, "advance")
    manager.prepare(deepcopy(messages[:-1]), deepcopy(tools))
    assert work == ["read_message"] * 2 + ["content"] * 2 + ["advance"]


def test_a_retry_is_the_same_request_and_no_new_turn(manager):
    first = converse(manager, exchanges(3))[-1]
    assert manager.prepare(exchanges(3)[:-1]) == first
    assert len(manager.session.turns) == 3


def test_a_call_that_got_no_reply_is_followed_by_another(manager):
    manager.prepare([user("one")])
    assert opening_words(manager.prepare([user("one"), user("two")])) == "one two"
    assert [(turn.continues, turn.reply) for turn in manager.session.turns] == [(None, ()), (1, ())]


def test_a_message_edited_in_place_or_taken_back_is_noticed(manager):
    messages = exchanges(3)[:-1]
    manager.prepare(messages)
    messages[0]["content"] = "edited"
    assert opening_words(manager.prepare(messages)) == "edited a2 u3"
    assert opening_words(manager.prepare(messages[:3])) == "edited a1 u2"


@pytest.mark.parametrize("room", [100, 150, 300])
def test_a_history_folded_again_is_ranked_without_its_earlier_copy(room):
    lru, said = policy("lru", room=room), [user("Hi"), reply("Hello"), user("Mine is REF-7001")]
    for number in range(30):
        said += [reply(f"On REF-7001, step {number}"), user(f"And REF-700{2 + number % 2}?")]
    manager, fresh = ContextManager(lru), ContextManager(lru)
    manager.prepare(said)
    said[0] = user("Edited")
    assert manager.prepare(said) == fresh.prepare(said)


def test_the_system_prompt_and_the_tools_are_each_calls_own(manager):
    said, one, two = exchanges(3), [tool("one")], [tool("two"), tool("one")]
    calls = [
        ([system("monday"), *said[:1]], one),
        ([system("tuesday"), *said[:3]], one),
        ([system("tuesday"), *said[:3]], two),
        (said[:5], []),
    ]
    sent = [manager.prepare(*given) for given in calls]
    assert [(opening_words(request), request.get("tools")) for request in sent] == [
        ("monday u1", one),
        ("tuesday u1 a1 u2", one),
        ("tuesday u1 a1 u2", two),
        ("u1 a2 u3", None),
    ]
    session = manager.session
    assert replayed(session, WINDOW) == sent
    assert [turn.continues for turn in session.turns] == [None, 1, 2, 3]
    kinds = [block.kind for block in session.blocks]
    assert (kinds.count(Kind.SYSTEM), kinds.count(Kind.TOOL_DEFINITION)) == (2, 3)


def test_a_system_message_in_mid_conversation_keeps_its_place(manager):
    messages = [system("rules", timestamp=START), user("u1"), system("aside"), user("u2")]
    assert opening_words(manager.prepare(messages)) == "rules u1 aside u2"


def test_the_clients_own_message_objects_are_taken():
    manager, asked = ContextManager("sliding-window"), call("a", arguments='{"q": 1}')
    messages = [user("Hi"), ChatCompletionMessage.model_validate(asked), result("a", "42")]
    manager.prepare(messages[:1])
    assert manager.prepare(messages) == {"messages": [user("Hi"), asked, result("a", "42")]}
    manager.prepare([*messages, ChatCompletionMessage(role="assistant", content="42"), user("Ta")])
    assert [turn.continues for turn in manager.session.turns] == [None, 1, 2]


def attached():
    Image.new("RGB", (8, 8)).save(png := io.BytesIO(), "PNG")
    image = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return user(
        [
            {"type": "text", "text": "Look"},
            {"type": "image_url", "image_url": {"url": image, "detail": "high"}},
            {"type": "file", "file": {"file_id": "file-1"}},
            {"type": "file", "file": {"file_id": "file-2"}},
            {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}},
        ]
    )


def test_attachments_go_out_as_they_came():
    messages = [attached(), reply("Seen"), user("And?")]
    assert ContextManager("sliding-window", "gpt-4o").prepare(messages)["messages"] == messages


def test_it_shares_nothing_with_its_arguments_or_its_results():
    manager = ContextManager("sliding-window", "gpt-4o")
    given = ([system("rules"), attached(), call("a"), result("a", "42")], [tool("search")])
    before = deepcopy(given)
    sent = manager.prepare(*given)
    sent["messages"][1]["content"][1]["image_url"].clear()
    sent["tools"][0]["function"].clear()
    assert given == before
    again = manager.prepare(*given)
    assert (again["messages"], again["tools"]) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([],), "no messages"),
        ((None,), "must be lists"),
        (("Hello",), "must be lists"),
        (([user("Hi")], tool("search")), "must be lists"),
        (([user("Hi")], ["search"]), r"tools\[0\] must be an object"),
        (([*exchanges(2), {"role": "robot"}],), r"messages\[4\].role"),
        (([{"role": ["user"]}],), r"messages\[0\].role"),
        (([*exchanges(2), user(42)],), r"messages\[4\].content"),
        (([user(b"Hi")],), "holds bytes"),
        (([user("Hi")], None, "today"), "now must be"),
        (([user("Hi")], None, float("nan")), "now must be"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(arguments, cause, manager):
    converse(manager, exchanges(2))
    before = manager.session
    with pytest.raises(InputError, match=cause):
        manager.prepare(*arguments)
    assert manager.session == before
    assert opening_words(manager.prepare(exchanges(3)[:-1])) == "u1 a2 u3"
    assert manager.session.turns[-1].continues == 2


def test_half_a_character_is_repaired_alike_in_the_request_and_the_log(tmp_path):
    manager = ContextManager(WINDOW, log=tmp_path / "log")
    sent = manager.prepare([user("cut\ud83dend 🙂\u2028")])
    assert sent == {"messages": [user("cut\ufffdend 🙂\u2028")]}
    assert replayed(read(tmp_path / "log")[0], WINDOW) == [sent]


@pytest.mark.parametrize("now", [START, datetime.fromtimestamp(START, UTC).replace(tzinfo=None)])
def test_now_dates_the_turn(now, manager):
    manager.prepare([user("Hi")], now=now)
    assert manager.session.turns[0].time == datetime.fromtimestamp(START, UTC)


def test_threads_each_get_the_request_for_their_own_history(tmp_path):
    manager, said = ContextManager(WINDOW, log=tmp_path / "log"), exchanges(12)
    lengths = [*range(3, 13)] * 6
    with ThreadPoolExecutor(8) as pool:
        sent = list(pool.map(lambda n: manager.prepare(said[: 2 * n - 1]), lengths))
    assert list(map(opening_words, sent)) == [f"u1 a{n - 1} u{n}" for n in lengths]
    assert read(tmp_path / "log")[0].turns == manager.session.turns


def test_a_new_manager_goes_on_from_one_that_is_gone_and_gives_the_same(monkeypatch):
    chosen, talk = load_policy("priority", budget=300), exchanges(40)
    kept, folded, advance = ContextManager(chosen), [], ReplayLoop.advance
    expected = [kept.prepare(talk[:n]) for n in range(41, 80, 2)]
    monkeypatch.setattr(ReplayLoop, "advance", lambda *given: folded.append(1) or advance(*given))
    assert [ContextManager(chosen).prepare(talk[:n]) for n in range(41, 80, 2)] == expected
    assert len(folded) == 40


@pytest.mark.parametrize("change", ["policy", "tools", "history", "time", "user"])
def test_a_new_manager_starts_afresh_if_anything_differs(change):
    def prepared(budget=300, tools=(), first="u1", now=1000, user_id=None):
        manager = ContextManager(load_policy("priority", budget=budget), user_id=user_id)
        manager.prepare([user(first), *exchanges(30)[1:-1]], tools, now)
        return {turn.time.timestamp() for turn in manager.session.turns}

    tool = {"type": "function", "function": {"name": "track"}}
    changes = {"policy": {"budget": 301}, "tools": {"tools": [tool]}, "history": {"first": "Hi"}}
    changes["user"] = {"user_id": "bob"}
    handover._waiting.clear()
    assert (prepared(), prepared(now=2000)) == ({1000}, {1000})
    differing = {"now": 3000} | changes.get(change, {"now": 5})
    assert prepared(**differing) == {differing["now"]}


@pytest.mark.parametrize(("session_id", "times"), [("named", {1, 2}), (None, {2})])
def test_only_a_named_session_is_handed_on_when_its_system_prompt_changes(session_id, times):
    for now in (1, 2):
        manager = ContextManager(WINDOW, session_id=session_id)
        manager.prepare([system(f"It is {now}."), *exchanges(20 + now)[:-1]], now=now)
    assert {turn.time.timestamp() for turn in manager.session.turns} == times
