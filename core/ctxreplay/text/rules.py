"""Finding standing rules in a user's message: instructions, constraints and preferences.

They are told by their grammar, which is English, and not by their subject.
"""

import re
from collections.abc import Iterator

from ctxreplay.text.statements import sentences
from ctxreplay.text.words import words

_MAX_CHARS = 400
_PASTED = re.compile(r'```.*?(?:```|\Z)|""".*?(?:"""|\Z)|^(?:>|\t| {4})[^\n]*', re.S | re.M)
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”')
_CODE = re.compile(r"[{};]\s*$|^\W*(?://|#\s)|\w\(.*\)\s*[:{]|[=!]=|:=")
_CLAUSE = r"(?:^\W*|[,;:(–—] ?| - |\b(?:and|but|so|as|since|because|also|btw|fyi|that|please|pls) )"
_ADVERBS = r"(?:(?:\w+ly|just|also|still|now|much|very|quite|rather|do|even|kind of) )*"
_NOT = r"(?:do not|don'?t|cannot|can'?t|can not|will not|won'?t|no longer|not)"
_PAST = r"(?!embed|shr?ed)\w+[^e ]ed\b"
_IN_PASSING = (
    # Verbs of asking, thinking and perceiving, and auxiliaries, say nothing that lasts.
    r"(?:want|wanna|need|wish|hope|wonder|think|thought|guess|suppose|assume|mean|meant|know|knew"
    r"|see|saw|hear|heard|understand|remember|recall|agree|appreciate|apologi[sz]e|feel|get|got"
    r"|said|say|told|gave|sent|made|went|came|took|ran|put|paid|bought|left|lost|found|forgot|wrote"
    r"|read|keep \w+ing|expect|suspect|reckon|confirm|did|didn'?t|was|wasn'?t|were|had|hadn'?t"
    r"|haven'?t|would|wouldn'?t|could|couldn'?t|should|shouldn'?t|will|shall|can|may|might|am|are"
    rf"|have|do|don'?t|can'?t|cannot|won'?t|\w+ly|just|also|still|now|already|{_PAST})\b"
)
_MOOD = (
    r"(?:sorry|sure|glad|happy|afraid|done|ready|here|back|fine|ok|okay|good|bored|confused|stuck"
    r"|curious|interested|concerned|worried|frustrated|unsure|able|unable|about|on(?! an? )|in|at"
    r"|going|gonna|not|so|more|\w+ly|just|also|still|now|very|quite|\w+ing)\b"
)
_STANDING = re.compile(
    "|".join(
        (
            # An order that outlasts the task: "never touch it", "from now on", "no emoji".
            rf"{_CLAUSE}(?:always|never(?! mind| {_PAST})|do not"
            r"|don'?t(?! (?:worry|know|think|you|we|I)\b)"
            r"|avoid|only \w+|stop \w+ing|stick (?:to|with)|make sure|be sure|remember|bear in mind"
            r"|whatever you do"
            r"|keep (?!going|\w+ing)|call me|(?:reply|answer|respond|speak|write) (?:only )?in)\b",
            r"\b(?:from (?:now|here) on|going forward|in (?:the )?future|from this point|at all"
            r" times|for the rest of|under no circumstances|whenever you|(?:every|each) time you"
            r"|off[- ]limits|(?:no|not) (?:more|longer|later|earlier) than|at most)\b",
            r"\b(?:must|mustn'?t|(?:has|have|needs?) to (?:be|stay|remain)|(?:not|n'?t) allowed"
            r"|(?:should|shall|can|you) (?:always|never|only))\b",
            r"(?:^\W*|, ?|please )no (?!problem|worries|thank|idea|I\b|that|it\b)\w+(?: \w+)?"
            r"(?:,? (?:please|pls|ever)\b|[.!]|$)|\w only(?:,? (?:please|pls))?[.!]?$",
            # What the user says of themselves in the simple present: "I avoid caffeine".
            rf"{_CLAUSE}I {_ADVERBS}(?:{_NOT} {_ADVERBS})?(?!{_IN_PASSING})[a-z]+ "
            r"(?!(?:it|that|this|you|your)\b\W*$)\w",
            rf"{_CLAUSE}I(?:'?m| am) {_ADVERBS}(?:not {_ADVERBS})?(?!{_MOOD})[a-z]",
            rf"{_CLAUSE}I(?: {_ADVERBS}have|'ve got) (?!(?:\w+ed|been|got|had|done|seen|to|the"
            r"|this|that|these|it|\d+|no idea)\b|(?:\w+ ){0,2}(?:question|problem|issue|error))\w",
            rf"\b(?:I|we)(?:'d| would|'?m| am|'re| are)? {_ADVERBS}(?:always|never|only|prefer"
            rf"|rather|{_NOT} (?:want|wish|interested|able|willing|comfortable))\b",
            r"\b(?:my|our) (?:\w+ ){0,2}(?:budget|limit|maximum|deadline|preference|favou?rite)s?\b"
            r"|\b(?:allerg|intoleran)\w+",
        )
    ),
    re.IGNORECASE,
)
_OPENS_QUESTION = re.compile(
    r"\W*(?:wh(?:at|y|o|ere|ich)|how|is|are|does|did|should|do (?!not)|(?:can|could|would)"
    r"(?! you (?:please )?(?:always|never|only|stop|avoid|not)\b))\b",
    re.IGNORECASE,
)
_REVOKES = re.compile(
    r"\b(?:actually|instead|no longer|any ?more|after all|from now on|never ?mind|scratch that"
    r"|changed my mind|forget|ignore|(?:can|may) now)\b",
    re.IGNORECASE,
)
_NEGATES = re.compile(r"\b(?:no|not|never|cannot|without|dont|cant)\b|n['’]t\b", re.IGNORECASE)
_OF_NO_TOPIC = frozenset(
    words(
        "actually instead longer anymore now never always mind scratch changed forget ignore "
        "please prefer like want use said rule"
    )
)


def standing_rules(text: str) -> list[str]:
    """The sentences that state one, as they were written. Pasted code and quotations have none."""
    return list(dict.fromkeys(filter(_is_standing, _prose(text))))


def revocations(text: str) -> list[str]:
    """The sentences that take something back."""
    return list(filter(_REVOKES.search, _prose(text))) if _REVOKES.search(text) else []


def replaces(revocation: str, rule: str) -> bool:
    """Whether it is about that rule: it has half of the rule's subject, or more."""
    subject = set(words(rule)) - _OF_NO_TOPIC
    return bool(subject) and 2 * len(subject.intersection(words(revocation))) >= len(subject)


def is_negative(text: str) -> bool:
    return bool(_NEGATES.search(text))


def _prose(text: str) -> Iterator[str]:
    return (s for s in sentences(_PASTED.sub("\n", text)) if len(s) <= _MAX_CHARS)


def _is_standing(sentence: str) -> bool:
    plain = _QUOTED.sub("…", sentence.replace("’", "'"))
    return not (_OPENS_QUESTION.match(plain) or _CODE.search(plain)) and bool(
        _STANDING.search(plain)
    )
