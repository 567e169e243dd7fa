"""Whatever is done to a transcript, the result is sessions or one `InputError`."""

import gzip
import json
from contextlib import suppress
from random import Random

import pytest

from ctxreplay import InputError, load_policy
from ctxreplay.engine.replay import Replay
from tests.readers.test_damaged_files import _slots as slots
from tests.support.writers.transcripts import ROWS, WRITERS, read_all, workbook, zipped

FILES = {name: writer.write() for name, writer in WRITERS.items()}
FILES |= {"xlsx": workbook(Chats=ROWS), "gzip": gzip.compress(FILES["csv"])}
FILES["zip"] = zipped({"a.csv": FILES["csv"], "b.gz": FILES["gzip"]})
SCRAPS = [
    b"",
    b'"',
    b",",
    b"\n",
    b":",
    b"\x00",
    b"\xff",
    b"[",
    b"# ",
    b"99/99/99",
    b"\nSystem:",
    b"<![",
]


@pytest.mark.parametrize("name", FILES)
def test_cuts_and_stray_bytes_never_crash_reading_or_replay(name):
    rng = Random(name)
    for _ in range(60):
        data = bytearray(FILES[name])
        for _ in range(rng.randint(1, 3)):
            at, scrap = rng.randrange(len(data) + 1), rng.choice(SCRAPS)
            data[at : at + rng.choice([0, len(scrap), len(scrap), 30, 9999])] = scrap
        with suppress(InputError):
            for session in read_all(bytes(data)):
                prompt = Replay(session, load_policy("priority", room=30)).prompt(
                    len(session.turns)
                )
                assert all(message["role"] for message in prompt.to_openai()["messages"])


@pytest.mark.parametrize("name", [name for name, data in FILES.items() if data[:1] in b"[{"])
def test_fields_of_the_wrong_type_never_crash_reading(name):
    whole = json.loads(FILES[name])
    for container, key in list(slots(whole)):
        held = container[key]
        for intruder in (None, "x", -1, [], {}, [None], [[]], [{}]):
            container[key] = intruder
            with suppress(InputError):
                assert all(session.turns for session in read_all(whole))
        container[key] = held
