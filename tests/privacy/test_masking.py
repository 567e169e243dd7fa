"""Masking whole sessions, and finding a masked fact again."""

import json
from dataclasses import fields, replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from plotly.offline import get_plotlyjs

import ctxreplay as cr
from benchmarks.masking import sentences, squeezed
from ctxreplay.privacy import Masker, mask_fact, patterns
from ctxreplay.report import report_on
from ctxreplay.store import Store
from ctxreplay.text.literals import literals
from tests.support.complete import COMPLETE
from tests.support.private import KEYED, kinds
from tests.support.sessions import call, chat, exchanges, reply, result, user

ANA = "ana@example.com"


def texts(session):
    return [kinds(block.text) for block in session.blocks]


def test_no_field_of_a_session_keeps_the_original():
    def filled(item):
        held = {
            f.name: getattr(item, f.name)
            for f in fields(item)
            if f.name not in ("role", "format", "model", "image_detail")
        }
        return replace(item, **{name: f"{v} {ANA}" for name, v in held.items() if type(v) is str})

    blocks = (*COMPLETE.blocks[:1], replace(COMPLETE.blocks[1], data="https://a.example/?for="))
    turns = [replace(t, compaction=t.compaction and filled(t.compaction)) for t in COMPLETE.turns]
    session = replace(
        filled(COMPLETE),
        blocks=tuple(map(filled, blocks + COMPLETE.blocks[2:])),
        turns=tuple(map(filled, turns)),
        tags=(f"from={ANA}",),
        notes=(f"Guessed {ANA}.",),
    )
    masked = Masker(KEYED).session(session)
    held = repr([getattr(masked, field.name) for field in fields(masked)])
    assert ANA not in held
    assert held.count("[EMAIL_") > 25


def test_a_session_with_nothing_personal_is_unchanged_and_masking_twice_is_masking_once():
    masker = Masker(KEYED, [r"\d{4}"])
    assert Masker(KEYED).session(COMPLETE) == COMPLETE
    once = masker.session(chat(user(f"{ANA}, 415-555-0132, PIN 4821"), reply("password: a1b2c3")))
    assert masker.session(once) == once
    assert masker.summary == (
        "1 key or password, 1 e-mail address, 1 phone number and 1 match of your patterns"
    )


def test_placeholders_and_ids_hold_within_a_store_and_say_nothing_outside_it(tmp_path):
    session = chat(user(ANA), reply("Thanks"))
    one, again = (Masker(Store()).session(session) for _ in range(2))
    other = Masker(Store(tmp_path / "other.duckdb")).session(session)
    assert one == again
    for part in (lambda s: s.id, lambda s: s.blocks[0].id, lambda s: s.blocks[0].text):
        assert len({part(session), part(one), part(other)}) == 3


def test_a_masked_log_can_still_grow():
    store, opening = Store(), [user(ANA), reply("Thanks")]
    versions = [Masker(store).session(chat(*opening, *exchanges(n))) for n in (0, 1)]
    assert [store.add([one])[0].outcome for one in versions] == ["added", "replaced"]


def test_what_its_context_gave_away_is_masked_everywhere():
    session = chat(
        user("It is 4155550132, and try hunter22."),
        call("c", arguments='{"phones": [4155550132],  "password": "hunter22"}'),
        result("c", "hunter22 accepted"),
    )
    assert texts(Masker(KEYED).session(session)) == [
        "It is PHONE, and try KEY.",
        '{"phones": ["PHONE"],  "password": "KEY"}',
        "KEY accepted",
    ]


_personal = st.sampled_from(
    [ANA, "415-555-0132", "password=a1b2c3", '"', "\\", "\n", "é", "\ud83d"]
)
_words = st.lists(_personal | st.text(max_size=3), max_size=5).map(" ".join)
_values = st.recursive(
    _words | st.sampled_from([4111111111111111, -1.5e20, None]),
    lambda inner: st.lists(inner) | st.dictionaries(_words, inner) | inner.map(json.dumps),
    max_leaves=8,
)


@given(_values, st.sampled_from([(), ('".*',), (r"\\|\d",)]))
def test_json_stays_valid(value, own):
    masked = Masker(KEYED, own).text(json.dumps([value]))
    assert len(json.loads(masked.encode())) == 1
    assert ANA not in masked
    assert "4111111111111111" not in masked


@pytest.mark.parametrize(
    ("said", "typed"),
    [
        (f"Write to {ANA}", "ANA@example.com"),
        ("Ring +1 415 555 0132", "4155550132"),
        ("My password is hunter22", "hunter22"),
        ("This is Ana Lima speaking", "is ana lima speaking"),
    ],
)
def test_typing_the_original_traces_its_placeholder(said, typed):
    original = chat(user("Hi"), reply("Hello"), user(said), reply("Noted"), *exchanges(8))
    session = Masker(KEYED, ["Ana Lima"]).session(original)
    fact = mask_fact(KEYED, typed, session)
    assert fact in session.blocks[2].text
    assert literals(fact) == literals(session.blocks[2].text) != ()
    verdicts = [
        cr.trace(cr.replay(one, cr.load_policy("sliding-window", room=80)), words).verdict
        for one, words in ((session, fact), (session, "never said"), (original, said))
    ]
    assert verdicts[0] == verdicts[2] != verdicts[1]
    assert mask_fact(KEYED, typed, original) == typed


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(a", "no regular expression"),
        ("((a{999}){999}){999}", "repeats too many times"),
        ("a" * 1001, "over 1,000 characters"),
        ("(a|aa)+$", "takes too long"),
        ("(?x)a{ 9 }", "flag x"),
        (".", "matches nearly everything"),
    ],
)
def test_a_bad_pattern_is_refused(pattern, cause, monkeypatch):
    monkeypatch.setattr(patterns, "_SPARE_SECONDS", 0.05)
    monkeypatch.setattr(patterns, "_SPARE_MATCHES", 10)
    with pytest.raises(cr.InputError, match=cause):
        Masker(KEYED, [pattern]).text("a" * 80 + "!")


@pytest.mark.parametrize(
    ("words", "text", "expected"),
    [
        ("Zora Quill", "I am ZORA  QUILL, or zora\nquill.", "I am MASKED, or MASKED."),
        ("Acme (UK) Ltd", "At acme (UK) Ltd.", "At MASKED."),
        ("Al", "Also ask al.", "Also ask MASKED."),
        ("Zoë O'Neil", "Zoe\u0308 O’Neil", "MASKED"),
        ("田中", "私は田中です", "私はMASKEDです"),
        (r"ACC-\d+", "ACC-12 acc-12", "MASKED acc-12"),
    ],
)
def test_plain_words_match_however_they_are_typed(words, text, expected):
    assert kinds(Masker(KEYED, [words]).text(text)) == expected


@pytest.mark.parametrize("id", ["07700900456", "447700900456", "+14155550132", "4155550132"])
def test_a_phone_number_as_a_chats_id_is_masked_and_never_in_the_audit_log(id):
    store, session = Store(), chat(user("Hi"), reply("Hello"), id=id)
    store.add([session, Masker(store).session(session), replace(session, id="48213377")])
    assert [kinds(one.id) for one in store.listings()] == [id, "PHONE", "48213377"]
    assert [kinds(one.session) for one in store.audit.entries()] == [
        "48213377",
        "PHONE",
        "(withheld)",
    ]
    assert Masker(store).session(replace(session, id="48213377")).id == "48213377"


def test_no_number_of_500_ordinary_sentences_is_in_the_store_or_a_report():
    said = sentences(500, 20, ("phone", "card", "bank"))
    session = chat(*(m for one in said for m in (user(one.text), reply("Noted"))))

    def shown(text):
        text = squeezed(text)
        return [one.text for one in said if one.shows_in(text)]

    def stored(store):
        with store.database.reading() as connection:
            tables = [connection.sql(f"FROM {t}").fetchall() for t in ("texts", "sessions")]
        return repr(tables)

    def reported(masker):
        starts = range(0, len(said), 20)  # a report quotes only so much
        parts = [
            chat(*(m for one in said[at : at + 20] for m in (user(one.text), reply("Noted"))))
            for at in starts
        ]
        pages = [report_on(cr.replay(one, "sliding-window"), 20, masker=masker) for one in parts]
        return " ".join(page.replace(get_plotlyjs(), "") for page in pages)

    plain, masked = Store(), Store(Store().database.path.with_name("masked.duckdb"))
    plain.add([session])
    masked.add([Masker(masked).session(session)])
    assert len(shown(stored(plain))) == 500
    assert shown(stored(masked)) == []
    assert len(shown(reported(None))) > 400
    assert shown(reported(Masker(masked))) == []
