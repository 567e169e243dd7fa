"""The client of the OpenAI-compatible endpoint that the environment names."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ctxreplay.engine.services import Completion, Vectors
from ctxreplay.model import InputError
from ctxreplay.text.json_values import as_count, as_list, as_name, dig
from ctxreplay.text.phrases import excerpt

if TYPE_CHECKING:
    from openai import OpenAI

_OPENAI = "https://api.openai.com/v1"


def chat_model() -> str:
    return os.environ.get("CTXREPLAY_MODEL") or "gpt-4o-mini"


class ModelError(InputError):
    """A call to the model failed, or its answer is unusable."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause.rstrip('.')}. The answers so far are kept; try again to go on.")


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server, with the models and limits to call it with."""

    chat_model: str
    embedding_model: str
    timeout_seconds: float
    retries: int = 2

    @classmethod
    def configured(cls) -> "Endpoint | None":
        setting = os.environ.get
        if not (setting("OPENAI_API_KEY") or setting("OPENAI_BASE_URL")):
            return None
        return cls(
            chat_model(),
            setting("CTXREPLAY_EMBEDDING_MODEL") or "text-embedding-3-small",
            _number("CTXREPLAY_MODEL_TIMEOUT", 120, 0.001, 86_400),
            int(_number("CTXREPLAY_MODEL_RETRIES", cls.retries, 0, 10)),
        )

    @property
    def host(self) -> str:
        """Without any credentials that the address holds."""
        if (address := _address()) == _OPENAI:
            return "OpenAI"
        return re.split("[/?#]", address.split("://", 1)[-1])[0].rpartition("@")[2]

    def reply(self, request: dict[str, Any]) -> dict[str, Any]:
        """The message that a chat request is answered with, and the `usage` beside it."""
        with self._explained():
            body = self._client.chat.completions.with_raw_response.create(
                **request
            ).http_response.json()
        if not isinstance(message := dig(body, "choices", 0, "message"), dict):
            raise self.malformed("it holds no message")
        if dig(body, "choices", 0, "finish_reason") == "length" and not (
            message.get("content") or message.get("tool_calls")
        ):
            raise ModelError(
                f"{request['model']} used up its tokens before it answered; "
                "set CTXREPLAY_MODEL to a model that does not reason first"
            )
        return message | {"usage": dig(body, "usage")}

    def write(self, request: dict[str, Any]) -> Completion:
        message = self.reply(request)
        if not (text := as_name(message.get("content"))) or not text.strip():
            raise self.malformed("it holds no text")
        used = (dig(message, "usage", f"{part}_tokens") for part in ("prompt", "completion"))
        text = text.strip().encode(errors="replace").decode()
        return Completion(text, request["model"], *(as_count(tokens) or 0 for tokens in used))

    def embed(self, texts: Sequence[str]) -> Vectors:
        with self._explained():
            body = self._client.embeddings.with_raw_response.create(
                model=self.embedding_model, input=list(texts), encoding_format="float"
            ).http_response.json()
            rows = sorted(as_list(dig(body, "data")), key=lambda row: dig(row, "index") or 0)
            vectors = np.array([dig(row, "embedding") for row in rows], np.float32)
        is_table = vectors.ndim == 2 and vectors.size and len(vectors) == len(texts)
        if not is_table or not np.isfinite(vectors).all():
            raise self.malformed("it does not hold one vector for each text")
        return vectors

    def malformed(self, fault: str) -> ModelError:
        return ModelError(f"The answer from {self.host} is malformed: {fault}")

    @cached_property
    def _client(self) -> "OpenAI":
        from openai import OpenAI  # half a second to import

        key = os.environ.get("OPENAI_API_KEY") or "none"  # a local server asks for none
        if not re.fullmatch(r"https?://([^/\s]*@)?([\w.-]+|\[[\w:.]+\])(:\d+)?(/\S*)?", _address()):
            raise InputError("OPENAI_BASE_URL must be an address like http://127.0.0.1:8080/v1.")
        return OpenAI(
            api_key=key, base_url=_address(), timeout=self.timeout_seconds, max_retries=self.retries
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        import openai

        try:
            yield
        except InputError:
            raise
        except openai.APITimeoutError:
            raise ModelError(
                f"The call to {self.host} timed out after {self.timeout_seconds:g} seconds "
                "(CTXREPLAY_MODEL_TIMEOUT sets this)"
            ) from None
        except openai.APIConnectionError:
            raise ModelError(f"Cannot reach {self.host}; check OPENAI_BASE_URL") from None
        except openai.APIStatusError as error:
            why = excerpt(str(dig(error.body, "message") or error.body), 300)
            what = {429: "is rate-limiting or out of quota", 401: "refused OPENAI_API_KEY"}
            raise ModelError(
                f"{self.host} {what.get(error.status_code, 'refused the request')} "
                f"(HTTP {error.status_code}): {why}"
            ) from None
        except (ValueError, TypeError):
            raise self.malformed("it is not the JSON that the API defines") from None


def _address() -> str:
    return os.environ.get("OPENAI_BASE_URL", "").strip() or _OPENAI


def _number(name: str, default: float, least: float, most: float) -> float:
    with suppress(ValueError):
        if least <= (number := float(os.environ.get(name) or default)) <= most:
            return number
    raise InputError(f"{name} must be a number from {least:g} to {most:,}.")
