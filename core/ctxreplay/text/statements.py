"""Finding facts in a user's message by rule. The rules read English."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ctxreplay.text.hash_cache import cached_by_hash
from ctxreplay.text.words import words

CORRECTION = "correction"
"""The field of a value that replaces another of any field. Its topic is that other, if named."""
TITLES = ("mr", "mrs", "ms", "miss", "mx", "dr", "prof")
_TITLE = rf"(?i:{'|'.join(TITLES)})\b\.? "
_PROPER = r"[A-ZÀ-Þ][^\W\d_A-Z]+(?:['’-]?[A-Z][^\W\d_]+)?|O['’][A-Z][a-z]+"
_PARTICLES = "(?: (?:van|von|der|de|da|al|bin)){0,2}"
_NAME = rf"(?:{_TITLE}|St\.? )?(?:{_PROPER})(?:{_PARTICLES} (?:{_PROPER})){{0,2}}"
# Without capitals, only the end of the clause says where a name ends.
_ANY_CASE = (
    rf"{_NAME}|(?i:(?:{_TITLE})?[^\W\d_]+(?:[ '’-][^\W\d_]+){{0,2}}?"
    r"(?=[,.!]|$| (?:and|but|from|with|now|last|btw|i)\b))"
)
_ROLES = (
    "wife|husband|partner|son|daughter|mother|mum|mom|father|dad|brother|sister|friend|colleague"
    "|boss|manager|assistant|doctor|dentist|physio|therapist|coach|teacher|lawyer|accountant"
    "|landlord|neighbou?r|client|cousin|aunt|uncle|dog|cat"
)
_NOT_NAMES = frozenset(
    """monday tuesday wednesday thursday friday saturday sunday january february march july
    september october november december christmas still sorry really nothing right back click look
    not just very same over the this that it is please
    help thanks hi hello note edit update ps error wrong missing incorrect misspelled misspelt
    spelled spelt different today tomorrow tonight later asap fear american british english canadian
    indian australian irish french german italian spanish dutch chinese japanese""".split()  # noqa: SIM905
)
_CODE = r"\d{4}(?: \d{2,4}\b)+|(?=[\w-]*\d)[A-Za-z0-9][\w-]{2,}"
_EMAIL = r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
_PHRASE = r"(?:(?! (?i:and (?:I|my|the|it)|but)\b)[^.!?;,\n]){2,80}"
_NUMBER = r"(?: (?:number|no\.?|id|code|ref(?:erence)?))?"
_IS = rf"(?i:{_NUMBER}(?: is| was|['’]s|:)?(?: actually| now)?) #?"
_ASKING = ("if", "whether", "suppose", "do", "did", "should", "would", "have")
_WE = r"\b(?=I|we)" + "".join(rf"(?<!\b{word} )" for word in _ASKING) + "(?:I|we)"
_I = rf"{_WE}(?:['’]?m| am|['’]re| are|['’]?ve| have)?(?: just| now| also| \w+ly)?"
_STANCE = (
    r"prefer|rather(?! not)|hate|dislike|(?:don['’]?t|do not|no longer) (?:like|prefer)"
    r"|(?<!d )(?:like|love|enjoy)(?! to know| you| it\b| that)"  # "I'd like" is a request
)
_CHANGED_TO = r"(?i: is(?: actually| now)?| has changed to| should be|:)"
_EXACT = rf"{_EMAIL}|{_CODE}|{_NAME}"

# Each pattern has the group `value`, and may have `topic`.
_RULES: dict[str, tuple[tuple[str, float], ...]] = {
    "name": (
        (
            r"(?i:\bmy (?:full |first )?name(?: is|['’]?s)(?: actually)?|^name:) "
            rf"(?P<value>{_ANY_CASE})",
            0.95,
        ),
        (rf"(?i:\b(?P<topic>calls? me|go by|known as)) (?P<value>{_NAME})", 0.85),
        (
            rf"(?i:\b(?:I['’]?m|I am|this is|it['’]s)) (?P<value>{_NAME})"
            r"(?=[,.!]|$| and| from| again| here)",
            0.6,
        ),
        (rf"(?:^|, )(?P<value>{_NAME}) (?:here|again|speaking)(?=[,.!]|$)", 0.6),
    ),
    "people": (
        (
            rf"(?i:\b(?:my|our|an?|the) (?:\w+ )?(?P<topic>{_ROLES}))"
            rf"(?:['’]s name is| is called| named| is|(?: \w+){{0,2}},)? (?P<value>{_NAME})",
            0.85,
        ),
        (rf"(?<!me )(?<!is )(?<!am )\b(?P<value>(?={_TITLE}){_NAME})", 0.7),
    ),
    "preference": (
        (
            rf"(?i:{_WE}(?:['’]d| would)? (?:\w+ly |now |much |also )?"
            rf"(?P<value>(?:{_STANCE}) {_PHRASE}))",
            0.8,
        ),
        (
            rf"(?i:\bmy (?:favou?rite|preferred) (?P<topic>\w+(?: \w+)?){_CHANGED_TO}) "
            rf"(?P<value>{_PHRASE})",
            0.9,
        ),
        (rf"(?i:{_I} (?:an? )?(?P<value>vegan|vegetarian|allergic to {_PHRASE}))", 0.9),
    ),
    "location": (
        (
            rf"(?i:{_I} (?:(?:live|living|based|located) in|(?:moved|relocated)"
            rf"(?: house| from [\w ]{{2,30}}?)? to)) (?:the (?=[A-Z]))?(?P<value>{_ANY_CASE})",
            0.9,
        ),
        (rf"(?i:\blive in .{{2,30}} any ?more, {_I} in) (?P<value>{_NAME})", 0.8),
        (
            rf"(?i:\b(?:my|our) (?:new |home )?(?P<topic>address){_CHANGED_TO}) "
            rf"(?P<value>\d{_PHRASE}(?:, {_NAME})*)",
            0.9,
        ),
    ),
    "email": ((rf"(?<!from )(?<!wrote to )(?<!emailed )(?<![\w.+-])(?P<value>{_EMAIL})", 0.8),),
    "order number": (
        (rf"(?i:(?<!\bto )\b(?:order|booking|reservation)){_IS}(?P<value>{_CODE})", 0.9),
        (rf"(?i:\bto order)(?: number | #| )(?!\d{{3,4}} )(?P<value>{_CODE})", 0.7),
    ),
    "account number": (
        (
            rf"(?i:\b(?:account|(?P<topic>membership|member|customer|user))){_IS}(?P<value>{_CODE})",
            0.9,
        ),
    ),
    CORRECTION: (
        (
            r"(?i:\b(?:is|it['’]?s|meant|be|sorry,|no,)) "
            rf"#?(?P<value>{_EXACT}),? not #?(?P<topic>{_EXACT})",
            0.9,
        ),
        (
            r"(?i:\bI meant|\b(?:sorry|actually|oops|no),? (?:it['’]?s|it is|that should be)) "
            rf"#?(?P<value>{_EXACT})(?![\w-]|,? not)",
            0.7,
        ),
    ),
}
FIELDS = tuple(field for field in _RULES if field != CORRECTION)
_SENTENCE_END = re.compile(
    r"[.!?。\uff01\uff1f](?:(?<![.!?])|(?=\s)(?<!(?i:\b[DM][rsx]\.|\bSt\.))"
    r"(?<!(?i:\bMrs\.))(?<!(?i:\bProf\.)))"
)
_OWNED = re.compile(r"\b(?:my|our|the) ", re.IGNORECASE)
_ITS_VALUE = re.compile(rf"{_CHANGED_TO} (?P<value>\S*[^\s.,;!?](?:{_PHRASE})?)")
_SPEAKER = re.compile(rf"^(?:\[[^\]\n]{{1,30}}\] )?({_NAME}): ", re.MULTILINE)
_ABOUT_SELF = re.compile(
    r"\b(?:my|our) (?:\w+ ){1,3}(?:is|are|was)\b|\bI(?:['’]m| am) (?:an?|allergic|based|from)\b"
    r"|\bI (?:live|work|have an?|moved|own)\b",
    re.IGNORECASE,
)
_INSTRUCTS = re.compile(r"\b(?:always|never|please (?:don['’]t|do not|only))\b", re.IGNORECASE)


class Mention(NamedTuple):
    """One fact in a user's message."""

    field: str
    value: str
    topic: str = ""
    """What tells it from others of its field: a person's role, what a preference is about."""
    confidence: float = 0.9


def sentences(text: str) -> list[str]:
    lines = _SENTENCE_END.sub("\\g<0>\n", text).split("\n")
    return [sentence for line in lines if (sentence := line.strip())]


def mentions(text: str, fields: Sequence[str]) -> Iterator[Mention]:
    """In the order of the sentences. A field with no rule of its own matches "my FIELD is ..."."""
    for sentence in sentences(text):
        for field in fields:
            for match, confidence in _matches(sentence, field):
                value, topic = match["value"].strip(), match.groupdict().get("topic") or ""
                is_denied = sentence[: match.start("value")].lower().endswith(("not ", "of "))
                is_named = field in ("name", "people", "location")
                if not (is_denied or (is_named and not _is_name(value))):
                    yield Mention(field, value, topic.lower(), confidence)


def by_speaker(text: str) -> list[tuple[str, str]]:
    """The parts of a message whose lines open with "Name: ". Any part before has no speaker."""
    parts = [("", (split := _SPEAKER.split(text))[0])]
    for name, said in zip(split[1::2], split[2::2], strict=True):
        parts.append((name if _is_name(name) else parts[-1][0], said))
    return [part for part in parts if part[1].strip()]


@cached_by_hash
def states_preference(text: str) -> bool:
    return bool(_INSTRUCTS.search(text)) or any(mentions(text, ["preference"]))


@cached_by_hash
def states_fact(text: str) -> bool:
    return bool(_ABOUT_SELF.search(text))


def _is_name(value: str) -> bool:
    """With a capital, "Will" is a name. Without, no stop word is part of one."""
    parts, has_one_case = value.lower().split(), value.islower() or value.isupper()
    return parts[0] not in _NOT_NAMES and (not has_one_case or all(map(words, parts)))


def _matches(sentence: str, field: str) -> Iterator[tuple[re.Match[str], float]]:
    if field in _RULES:
        yield from ((m, sure) for rule, sure in _compiled(field) for m in rule.finditer(sentence))
        return
    # The field may be the user's words, which a pattern would leave in the cache of `re`.
    for lead in _OWNED.finditer(sentence):
        end = lead.end() + len(field)
        is_named = sentence[lead.end() : end].lower() == field.lower()
        if is_named and (match := _ITS_VALUE.match(sentence, end)):
            yield match, 0.8


@cache
def _compiled(field: str) -> list[tuple[re.Pattern[str], float]]:
    return [(re.compile(rule), confidence) for rule, confidence in _RULES[field]]
