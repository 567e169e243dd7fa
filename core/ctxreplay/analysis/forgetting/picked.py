"""The facts of a message that the user picked, each with its verdict."""

from ctxreplay.analysis.forgetting.chat import chat_of
from ctxreplay.analysis.forgetting.trace import trace
from ctxreplay.analysis.forgetting.verdict import Trace
from ctxreplay.analysis.needs.facts import Fact
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Session, spans
from ctxreplay.text.gist import Gist
from ctxreplay.text.literals import literals

_MAX_FACTS = 6
"""A message with more is followed as a whole."""


def facts_of(session: Session, at: int) -> list[tuple[str, Fact]]:
    """Each with the words that state it. A value and a statement beside it are two facts."""
    chat, text = chat_of(session), session.blocks[at].text
    statements = []
    for sentence in chat.sentences(at) if at in chat.of_block else ():
        is_mixed = literals(sentence.text) and len(sentence.clauses) > 1
        parts = sentence.clauses if is_mixed else [sentence]
        statements += [one.text for one in parts if one.terms and one.text in text]
    facts = {(fact := Fact.of_text(words, at)).words: (words, fact) for words in statements}
    is_split = 0 < len(facts) <= _MAX_FACTS and all(f.is_in(text) for _, f in facts.values())
    return list(facts.values()) if is_split else [(text, Fact.of_text(text, at))]


def trace_message(replay: Replay, at: int, turn: int) -> list[tuple[Fact, Trace]]:
    """First the fact that the reply, and the user's answer to it, are about. Then what was lost."""
    session, chat = replay.session, chat_of(replay.session)
    reply = list(spans.positions(session.turn(turn).reply))
    number = max((chat.of_block[one].number for one in reply if one in chat.of_block), default=0)
    said = "\n".join(session.blocks[one].text[:2000] for one in reply)
    answer = "".join(one.text[:2000] for one in chat.messages[number : number + 1] if number)

    def rank(words: str, fact: Fact, found: Trace) -> tuple[float, bool]:
        gist = Gist(words[:2000])
        bearing = gist.share_in(said) + max(fact.is_in(answer), gist.share_in(answer))
        return -bearing * (not fact.is_in(said)), not found.verdict.is_lost

    traced = [(words, fact, trace(replay, fact, turn)) for words, fact in facts_of(session, at)]
    return [(fact, found) for _, fact, found in sorted(traced, key=lambda one: rank(*one))]
