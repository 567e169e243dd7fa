"""Writes the store that later versions must open: `python -m tests.store.release`.

Run it once for each release. Beside the store goes an export of its sessions, so that the samples
and the readers stay free to change.
"""

import lzma
import tempfile
from importlib.metadata import version
from pathlib import Path

from ctxreplay import load_policy, privacy, read
from ctxreplay.analysis.library_stats import update_stats
from ctxreplay.model import Review
from ctxreplay.policies.files import save_policy
from ctxreplay.readers import native
from ctxreplay.scanning.scan import update_scans
from ctxreplay.store import Store
from tests.support.complete import COMPLETE
from tests.support.sessions import chat, reply, user
from tests.support.shared import SAMPLES

FOLDER = Path(__file__).with_name("released")
REVIEW = Review("user", False, "asked-again", "reply", "source", "A-1187")


def fill(store):
    """Returns the sessions that it holds."""
    masked = privacy.Masker(store).session(chat(user("ana@example.com"), reply("Hi"), id="masked"))
    sessions = [COMPLETE, masked, *(read(path)[0] for path in SAMPLES)]
    store.add([*sessions, chat(user("Forget me"), id="deleted")])
    save_policy(store, load_policy("sliding-window", budget=4000), "ours")
    store.marks.set(COMPLETE.id, ["A-1187"], True)
    store.results.keep(COMPLETE.id, {b"request": b"answer"})
    store.reviews.set(COMPLETE.id, [REVIEW])
    privacy.set_retention(store, 36_500)
    privacy.delete(store, privacy.find_case(store, "deleted"))
    update_scans(store, ids := [one.id for one in sessions])
    update_stats(store, ids)
    return sessions


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "store.duckdb")
        export = "".join(line for one in fill(Store(path)) for line in native.write(one))
        for kind, data in (("duckdb", path.read_bytes()), ("jsonl", export.encode())):
            (FOLDER / f"{version('ctxreplay')}.{kind}.xz").write_bytes(lzma.compress(data))
