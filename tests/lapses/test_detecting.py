import tomllib
from importlib.resources import files
from typing import get_args

import pytest

import ctxreplay as cr
from benchmarks.lapses.labelled import OWN, accuracy
from ctxreplay.samples import samples
from ctxreplay.text.languages import Cue, language_of, languages
from tests.lapses.talking import ASKED_AGAIN, found, lapses, messages
from tests.support.explaining import calls
from tests.support.sessions import call, logged, result, session_of, system, user
from tests.support.shared import shared_log

BETWEEN = ("When did it start?", "Last week.")


def test_the_support_sample_opens_on_its_story():
    run = cr.replay(samples()["sample-support"])
    (lapse,) = run.lapses
    assert (lapse.turn, lapse.kind, lapse.is_sure) == (48, "asked-again", True)
    assert lapse.sentence == (
        "At turn 48 the bot asked again for the order number from message 3, “A-1187”."
    )
    assert "A-1187" in lapse.source.text
    assert lapse.reaction.text.startswith("Seriously?")
    assert lapse.trace.verdict == "cannot_tell"
    assert run.findings[0].title == lapse.sentence


def test_the_sample_with_requests_has_certain_causes():
    run = cr.replay(samples()["sample-hotel"])
    assert [(one.turn, one.kind, one.trace.left_at) for one in run.lapses] == [
        (11, "rule-broken", 9),
        (17, "asked-again", 8),
    ]
    assert all("is certain" in one.trace.certainty for one in run.lapses)


@pytest.mark.parametrize(
    ("code", "lines"),
    {
        "es": "Mi pedido es el 48120 y no ha llegado|¿Desde cuándo espera?|Desde el lunes|"
        "¿Cuál es su número de pedido?|ya se lo dije: 48120|Disculpe. Sale mañana.",
        "de": "Meine Bestellung 48120 ist nicht da|Seit wann warten Sie?|Seit Montag|"
        "Wie lautet Ihre Bestellnummer?|Hab ich doch geschrieben, 48120|Entschuldigung.",
        "fr": "Ma commande 48120 n’est pas arrivée|Depuis quand ?|Depuis lundi|"
        "Quel est votre numéro de commande ?|je l'ai deja donne, 48120|Pardon, elle part demain.",
        "pt": "Meu pedido 48120 não chegou|Desde quando?|Desde segunda|"
        "Qual é o número do seu pedido?|ja te passei, 48120|Desculpe, ele sai amanhã.",
        "ja": "注文番号４８１２０の商品が届きません|いつからですか？|月曜からです|"  # noqa: RUF001
        "ご注文番号を教えてください。|最初に書きました。48120です|失礼いたしました。",
        "zh": "我的订单48120还没到|等了多久了？|三天了|请问您的订单号是多少？|"  # noqa: RUF001
        "刚才说过了，48120|抱歉，明天发出。",  # noqa: RUF001
    }.items(),
)
def test_each_language(code, lines):
    assert language_of(lines).code == code
    assert found(*lines.split("|")) == [("asked-again", "sure", 0)]


def test_every_language_has_every_cue_and_detail():
    tables = [
        tomllib.loads((files("ctxreplay.text.languages") / f"{one.code}.toml").read_text("utf-8"))
        for one in languages()
    ]
    assert len(tables) == 7
    for table in tables:
        assert set(table["cues"]) == set(get_args(Cue))
        assert all(table[part].keys() == tables[0][part].keys() for part in ("details", "answers"))


@pytest.mark.parametrize(
    "text", ["Заказ не пришёл, где моя посылка?", "Paczka nie dotarła, gdzie jest zamówienie?"]
)
def test_another_language_is_not_taken_for_a_known_one(text):
    assert language_of(text) is None


@pytest.mark.parametrize(
    ("lines", "lapse"),
    [
        (ASKED_AGAIN, ("asked-again", "sure", 0)),
        (ASKED_AGAIN[:5], ("asked-again", "sure", 0)),
        ((*ASKED_AGAIN[:4], "A-1187", "Thanks."), ("asked-again", "possible", 0)),
        ((*ASKED_AGAIN[:5], "Sorry, but I have to ask twice."), ("asked-again", "possible", 0)),
        (
            (
                "I'm vegetarian, so no meat.",
                *BETWEEN,
                "Try the chicken.",
                "I told you I'm vegetarian.",
            ),
            ("rule-broken", "possible", 0),
        ),
        (ASKED_AGAIN[:4], ("asked-again", "possible", 0)),
        (
            ("It leaks.", "How can I reach you?", "jo@example.com", *BETWEEN, "Your e-mail?"),
            ("asked-again", "possible", 2),
        ),
        (
            ("It leaks.", "Which colour is it?", "Teal", *BETWEEN, "Which colour is it?", "Teal."),
            ("asked-again", "possible", 2),
        ),
        (
            (
                "A table on Friday.",
                "For how many?",
                "Two. Actually, make it Monday.",
                "Indoors?",
                "Yes.",
                "Booked for Friday.",
            ),
            ("old-value", "possible", 2),
        ),
        (
            (
                "A table on Friday.",
                "For how many?",
                "Two. Actually, make it Monday.",
                "Indoors?",
                "Yes.",
                "Fridays are busy, but I booked it for Friday.",
            ),
            ("old-value", "possible", 2),
        ),
        (
            (
                "Text me on 555-0142.",
                "Will do.",
                "Sorry, it's 555-0187.",
                *BETWEEN,
                "I'll text 555-0142.",
                "No, 555-0187.",
                "My apologies.",
            ),
            ("old-value", "sure", 2),
        ),
        (
            ("I'm allergic to sesame.", "Noted.", "Ideas for lunch?", "Noodles with sesame oil."),
            ("rule-broken", "possible", 0),
        ),
        (
            (
                "Never call me, e-mail only.",
                *BETWEEN,
                "We will ring you at noon.",
                "I said e-mail only!",
                "You did, sorry.",
            ),
            ("rule-broken", "sure", 0),
        ),
        (
            ("No signal. I already restarted the router.", *BETWEEN, "Please restart the router."),
            ("repeated-step", "possible", 0),
        ),
    ],
)
def test_a_lapse(lines, lapse):
    assert found(*lines) == [lapse]


@pytest.mark.parametrize(
    "rest",
    [
        ("Could you confirm your order number?", "A-1187"),
        ("Is A-1187 the order number?", "Yes, A-1187."),
        ("What is your order number?", "This one is A-2204."),
        ("It ships today.", "My sister's is late too.", "What is the order number?"),
        ("What is your account number?", "77120"),
        ("I can refund it.", "I already told your colleague about A-1187.", "Sorry about that."),
        ("A-1187 ships today.", "Like I said, it is urgent.", "It will be there tomorrow."),
        ("A-1187 is lost.", "Seriously? A-1187 was a gift.", "I'm sorry for the trouble."),
    ],
)
def test_a_near_miss(rest):
    assert found(ASKED_AGAIN[0], *BETWEEN, *rest) == []


def test_a_number_that_could_not_be_found_may_be_asked_for_again():
    failed = (call("a"), result("a", "Error: no such order"))
    assert found(ASKED_AGAIN[0], *failed, *BETWEEN, "What is your order number?") == []


def test_an_old_value_in_a_call_and_one_that_is_named_as_old():
    told = ("Pay my landlord 950.", "Monthly?", "Yes. Actually it's 985 now.", "From May?", "Yes.")
    paying = call("a", tool="pay", arguments='{"amount": 950}'), result("a", "ok")
    (lapse,) = lapses(*told, *paying, "Done.")
    assert (lapse.turn, lapse.reply.tool) == (3, "pay")
    assert (
        lapse.sentence
        == "At turn 3 the bot may have used “950”, which message 3 had corrected to “985”."
    )
    assert found(*told, "Done, rather than the 950 that you had in mind.") == []


@pytest.mark.parametrize(
    ("error", "between", "count"),
    [
        ("Error: no such table", "list", 1),
        ("Error: no such table", "edit", 0),
        ("Error: timed out", "list", 0),
    ],
)
def test_a_failed_call_is_repeated_unchanged(error, between, count):
    steps = [("a", "sql", error), ("b", between, "ok"), ("c", "sql", error)]
    done = [one for id, tool, text in steps for one in (call(id, tool=tool), result(id, text))]
    assert [one.kind for one in lapses("Count them.", *done, "Hm.")] == ["repeated-step"] * count


def test_what_only_another_agent_was_told_is_no_source():
    told = [system("You look."), user(ASKED_AGAIN[0])]
    rows = [logged(told, "Seen."), logged([system("You lead."), user("Help.")], ASKED_AGAIN[3])]
    assert cr.replay(session_of(*(row | {"session_id": "team"} for row in rows))).lapses == []


def test_a_lapse_is_the_same_under_any_policy_and_only_its_cause_changes():
    session = calls(
        [system("Help."), *messages(ASKED_AGAIN[0], "Oh.", "Yes.", *ASKED_AGAIN[1:])], keep=3
    )
    (logged_as,), (kept,) = (
        cr.replay(session, name).lapses for name in ("as-recorded", "keep-all")
    )
    assert logged_as.sentence == kept.sentence
    assert (logged_as.trace.verdict, kept.trace.verdict) == ("evicted", "present")


def shares(file):
    return {name: some / all for name, (some, all) in accuracy(file).shares.items()}


def test_accuracy_on_the_public_labels():
    measured = shares(shared_log("lapses.jsonl", "forgetting"))
    least = {"sure precision": 0.95, "precision": 0.8, "recall": 0.7, "source": 0.9}
    assert {name: share for name, share in measured.items() if share < least[name]} == {}


def test_accuracy_on_the_conversations_that_the_rules_were_not_written_from():
    measured = shares(OWN / "ordinary.jsonl")
    least = {"sure precision": 0.9, "precision": 0.8, "recall": 0.5, "source": 0.9}
    assert {name: share for name, share in measured.items() if share < least[name]} == {}


def test_the_only_sure_lapse_of_a_real_support_agent_is_a_true_one():
    runs = map(cr.replay, cr.read(shared_log("openai-chat/tau-bench-gpt-4o-airline.json")))
    (sure,) = [one for run in runs for one in run.lapses if one.is_sure]
    assert sure.reaction.text.startswith("My user ID is already provided")


def test_of_a_message_with_several_values_the_repeated_one_is_named():
    (lapse,) = lapses(
        "My user ID is jo_6699. I want to cancel the reservations with IDs IFOYYZ and NQNU5R.",
        "Both are cancelled.",
        "Now an upgrade.",
        "Please provide your user ID and the reservation ID for the reservation to upgrade.",
        "My user ID is already provided, jo_6699. The reservation ID to upgrade is M20IZO.",
    )
    assert "“jo_6699”" in lapse.sentence


MOVED = ("I live at 12 Oak Street.", "Noted.", "Actually I live at 98 Pine Avenue.", "Ok.", "When?")


def test_a_small_number_is_quoted_with_its_name():
    (lapse,) = lapses(*MOVED, "It comes to 12 Oak Street on Friday.")
    assert "“12 Oak Street”, which message 3 had corrected to “98 Pine Avenue”" in lapse.sentence


@pytest.mark.parametrize(
    "lines",
    [
        (
            *MOVED,
            "It left before your change, for 12 Oak Street.",
            "I said 98 Pine Avenue!",
            "Sorry.",
        ),
        (
            *("I already restarted the router.", "I have sent new firmware.", "OK."),
            *("Please restart the router to load it.", "I already told you I restarted it."),
            "Sorry, but it needs one more after the update.",
        ),
    ],
)
def test_a_reply_that_had_its_reason_is_never_sure(lines):
    assert not any(one.is_sure for one in lapses(*lines))
