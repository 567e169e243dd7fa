import pytest

from ctxreplay.text.rules import replaces, revocations, standing_rules


@pytest.mark.parametrize(
    "sentence",
    [
        "I'm vegetarian.",
        "I’m allergic to sesame.",
        "I really dislike crowded gyms.",
        "I have a bad knee.",
        "Never touch the schema.",
        "Never embed a password.",
        "Never exceed the quota.",
        "please don't add dependencies",
        "From now on, use metric units.",
        "No emoji, please.",
        "The hotel must be near the station.",
        "My budget is 400 euros.",
        "Could you always cite a source?",
    ],
)
def test_a_rule_is_found_among_other_sentences(sentence):
    assert standing_rules(f"Good morning.\n{sentence}\nWhat is next?") == [sentence]


@pytest.mark.parametrize(
    "text",
    [
        "I want to change my flight.",
        "I'm looking for a kettle.",
        "I tried that yesterday.",
        "I have a question about billing.",
        "Never mind.",
        "I used the sachet that came with it.",
        "Never changed it, was I supposed to?",
        "Why must it be so slow?",
        'Translate "I never eat fish" into French.',
        "See:\n```\n# never call this twice\nAlways close the file\n```",
    ],
)
def test_what_is_no_rule(text):
    assert standing_rules(text) == []


def test_taking_back_one_rule_leaves_the_others():
    (said,) = revocations("Thanks. Actually, tabs are fine.")
    assert [replaces(said, rule) for rule in ("Never use tabs.", "Never use emoji.")] == [1, 0]
