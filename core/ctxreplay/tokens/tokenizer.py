"""Counting text with tiktoken, or estimating while its vocabulary is not at hand."""

import contextlib
import hashlib
import os
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import tiktoken

from ctxreplay.tokens.estimator import estimate

HOW_TO_GET_EXACT_COUNTS = (
    "For exact counts, run once with a network and without CTXREPLAY_OFFLINE, or set "
    "TIKTOKEN_CACHE_DIR to a folder that holds tiktoken's vocabularies."
)

_ADDRESS = "https://openaipublic.blob.core.windows.net/encodings/{}.tiktoken"
_SHA256 = {
    "cl100k_base": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    "o200k_base": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
}
_SLICE_CHARS = 64_000
"""tiktoken panics on a very long run of one character; slices of this size are safe."""
_DOWNLOAD_WAIT_SECONDS = 3.0

_downloads: dict[str, threading.Thread] = {}


@dataclass(frozen=True)
class Tokenizer:
    """A named function that counts the tokens of a text."""

    name: str
    count: Callable[[str], int]

    @property
    def is_estimate(self) -> bool:
        return self.name == ESTIMATOR.name

    def remembering(self, counts: dict[str, int]) -> "Tokenizer":
        """The same tokenizer, looking texts up in `counts` and adding those it has to count."""

        def count(text: str) -> int:
            if text not in counts:
                counts[text] = self.count(text)
            return counts[text]

        return Tokenizer(self.name, count)


ESTIMATOR = Tokenizer("estimate-4", estimate)


def is_offline() -> bool:
    return os.environ.get("CTXREPLAY_OFFLINE", "") not in ("", "0")


def tokenizer(vocabulary: str) -> Tokenizer:
    """The real tokenizer if it is cached or arrives in a moment, else the estimator."""
    file = _cached_file(vocabulary)
    if not file.is_file() and (download := start_download(vocabulary)):
        download.join(_DOWNLOAD_WAIT_SECONDS)
    return _load(vocabulary, file) if file.is_file() else ESTIMATOR


def vocabularies_at_hand() -> list[str]:
    return [name for name in _SHA256 if _cached_file(name).is_file()]


def start_download(vocabulary: str) -> threading.Thread | None:
    """Loads a vocabulary in the background, once: tiktoken's download has no time limit."""
    if is_offline() or vocabulary in _downloads:
        return None

    def fetch() -> None:
        with contextlib.suppress(OSError, ValueError):
            tiktoken.get_encoding(vocabulary)

    _downloads[vocabulary] = thread = threading.Thread(target=fetch, daemon=True)
    thread.start()
    return thread


def _cached_file(vocabulary: str) -> Path:
    """Where tiktoken keeps it."""
    folder = os.environ.get("TIKTOKEN_CACHE_DIR", os.environ.get("DATA_GYM_CACHE_DIR"))
    name = hashlib.sha1(_ADDRESS.format(vocabulary).encode(), usedforsecurity=False).hexdigest()
    return Path(folder or Path(tempfile.gettempdir(), "data-gym-cache"), name)


@cache
def _load(vocabulary: str, file: Path) -> Tokenizer:
    # Given a damaged file, tiktoken would go to the network.
    if hashlib.sha256(file.read_bytes()).hexdigest() != _SHA256[vocabulary]:
        start_download(vocabulary)
        return ESTIMATOR
    encode = tiktoken.get_encoding(vocabulary).encode_ordinary

    def count(text: str) -> int:
        starts = range(0, len(text), _SLICE_CHARS)
        return sum(len(encode(text[start : start + _SLICE_CHARS])) for start in starts)

    return Tokenizer(vocabulary, count)
