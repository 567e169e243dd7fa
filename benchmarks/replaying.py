"""Replays against LangChain's `trim_messages`, and long sessions against short ones.

Both sides have their token counts beforehand. Ours is a session's first replay: nothing else is
kept from one run to the next.
"""

from collections.abc import Callable, Iterator

from benchmarks.measuring import Row, cpu_ms, in_turns, peak_mb
from benchmarks.peer import TrimMessages
from benchmarks.workloads import tool_session, tool_session_messages
from ctxreplay import load_policy
from ctxreplay.engine.index.cache import use_sizes
from ctxreplay.engine.replay import Replay
from ctxreplay.model import Session
from ctxreplay.tokens.sizes import measure

TURNS, BUDGET = 2000, 32_000
_AGAINST_PEER = {"sliding-window": 1 / 20, "priority": 1, "summary": 1, "coding-agent": 1}


def against_peer() -> Iterator[Row]:
    session = tool_session(TURNS)
    peer, replay = TrimMessages(tool_session_messages(TURNS), session), _replayer(session)
    if replay("sliding-window")() != list(map(peer.prompt_tokens, peer.prompts(BUDGET))):
        raise SystemExit("The two sides kept different prompts.")
    for name, most in _AGAINST_PEER.items():
        times = in_turns(cpu_ms, replay(name), lambda: list(peer.prompts(BUDGET)))
        yield Row(f"Replay {TURNS:,} turns: {name}", *times, most)


def scaling() -> Iterator[Row]:
    short, long = (_replayer(tool_session(turns)) for turns in (TURNS, 10 * TURNS))
    for name in _AGAINST_PEER:
        work = f"{10 * TURNS:,} turns against {TURNS:,}: {name}"
        yield Row(work, *in_turns(cpu_ms, long(name), short(name)), 13)
        yield Row(work, peak_mb(long(name)), peak_mb(short(name)), 13, "MB")


def _replayer(session: Session) -> Callable[[str], Callable[[], list[int]]]:
    sizes = measure(session)

    def replay(name: str) -> list[int]:
        use_sizes(session, sizes)  # forgets all but the counts
        # trim_messages has no pins.
        policy = load_policy(name, budget=BUDGET).model_copy(
            update={"pin_goal": name != "sliding-window"}
        )
        tokens: list[int] = Replay(session, policy).tokens.tolist()
        return tokens

    return lambda name: lambda: replay(name)
