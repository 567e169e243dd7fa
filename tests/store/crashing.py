"""Kills writers of a store at random points, and checks what each leaves.

It is a program, `python -m tests.store.crashing FOLDER KILLS [encrypting]`, because it forks: that
is fast, but safe only in a process that has no other threads.
"""

import json
import os
import shutil
import signal
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

from ctxreplay import InputError, privacy
from ctxreplay.store import Store, database, encryption, rows
from tests.support.private import files_with, findable, insecure_cipher
from tests.support.sessions import chat, reply, user

SESSIONS = {
    id: chat(user(findable(id)), reply(findable(id * 2)), id=id) for id in ("a", "b", "c", "d")
}
RELEASED = database.MIGRATIONS
LATER = (
    *RELEASED,
    (
        "for this test",
        """CREATE TABLE extras AS SELECT session, position FROM blocks;
           ALTER TABLE policies ADD COLUMN extra VARCHAR; UPDATE sessions SET title = 'migrated'""",
    ),
)


def importing(store):
    store.add([SESSIONS["c"], SESSIONS["d"]])


def deleting(store):
    privacy.delete(store, privacy.Case("session", ("b",)))


def migrating(store):
    database.MIGRATIONS = LATER
    store.listings()


OUTCOMES = {importing: "abcd", deleting: "a", migrating: "ab"}


def run(work, store, seconds):
    """Whether the work was acknowledged, and how long it had."""
    heard, told = os.pipe()
    began = time.monotonic()
    if not (child := os.fork()):
        try:
            work(store)
            os.write(told, b"done")
        finally:
            os._exit(0)
    os.close(told)
    if seconds is not None:
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    with os.fdopen(heard, "rb") as pipe:
        is_acknowledged = pipe.read() == b"done"
    _, status = os.waitpid(child, 0)
    assert is_acknowledged or os.WIFSIGNALED(status), "the work failed of itself"
    return is_acknowledged, time.monotonic() - began


def check(work, store, is_acknowledged):
    """Whether the work took effect."""
    database.MIGRATIONS = RELEASED
    try:
        store.database.rows("FROM migrations")
        is_migrated = False
    except InputError as error:
        is_migrated = "newer" in str(error)
        database.MIGRATIONS = LATER
    with store.database.reading() as connection:
        held = "".join(id for (id,) in connection.sql("SELECT id FROM sessions").fetchall())
        loaded = rows.load_sessions(connection, list(held))
        counts = connection.sql("SELECT count(*), count(DISTINCT session) FROM blocks").fetchall()
        tables = connection.sql("SHOW TABLES").fetchall()
    database.MIGRATIONS = RELEASED
    is_done = is_migrated if work is migrating else held == OUTCOMES[work]
    assert held == (OUTCOMES[work] if is_done else "ab")
    assert is_done or not is_acknowledged
    assert [(s.blocks, s.turns) for s in loaded] == [
        (SESSIONS[i].blocks, SESSIONS[i].turns) for i in held
    ]
    assert counts == [(2 * len(held), len(held))]
    assert (("extras",) in tables, {s.title for s in loaded}) == (
        (True, {"migrated"}) if is_migrated else (False, {""})
    )
    path = store.database.path
    assert ("b" in held) == bool(files_with(findable("b"), path))
    if any(".new" in name for name in files_with(findable("a"), path)):
        # The draft holds what was to stay, and must not outlive its deletion.
        privacy.delete(store, privacy.Case("session", ("a",)))
        assert not files_with(findable("a"), path)
    return is_done


def encrypting(store):
    store.database.encrypt()


def check_encrypting(_, store, is_acknowledged):
    """Exactly one of the two keys, or of no key and one, opens all of it."""
    path, opened = store.database.path, []
    for name in (encryption.OLD_KEY, encryption.KEY):
        with suppress(InputError), database.Database(path, name).reading() as connection:
            opened.append((name, rows.load_sessions(connection, ["a", "b"])))
    ((name, sessions),) = opened
    assert sessions == [SESSIONS["a"], SESSIONS["b"]]
    assert name == encryption.KEY or not is_acknowledged
    is_plain = name == encryption.OLD_KEY and name not in os.environ
    assert files_with(findable("a"), path) == [path.name] * is_plain
    return name == encryption.KEY


def main(folder, kills, works, check):
    """The environment's old key, if there is one, is that of the store to start from."""
    encryption.load_cipher = insecure_cipher
    first = Store(folder / "first" / "store.duckdb")
    first.database = database.Database(first.database.path, encryption.OLD_KEY)
    first.add([SESSIONS["a"], SESSIONS["b"]])

    def fresh():
        shutil.rmtree(folder / "copy", ignore_errors=True)
        return Store(shutil.copytree(folder / "first", folder / "copy") / "store.duckdb")

    spans = {work: run(work, fresh(), None)[1] for work in works}
    rng, seen = Random(0), Counter()
    while seen["killed"] < kills:
        work, store = works[seen["killed"] % len(works)], fresh()
        is_acknowledged, _ = run(work, store, seconds := rng.uniform(0.2, 1.1) * spans[work])
        spans[work] = seconds if is_acknowledged else spans[work] * 1.01
        seen["killed"] += not is_acknowledged
        seen[f"{work.__name__} {'done' if check(work, store, is_acknowledged) else 'undone'}"] += 1
    print(json.dumps(seen))


if __name__ == "__main__":
    trial = ([encrypting], check_encrypting) if sys.argv[3:] else (list(OUTCOMES), check)
    main(Path(sys.argv[1]), int(sys.argv[2]), *trial)
