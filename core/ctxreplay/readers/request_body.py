"""Checking an OpenAI chat request that a program hands over."""

import json
from collections.abc import Mapping

from pydantic import BaseModel

from ctxreplay.model import InputError
from ctxreplay.text.json_values import Object, as_list, dig

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_JSON_NAMES: dict[type, str] = {str: "a string", list: "a list", dict: "an object"}


def checked_body(request: object) -> Object:
    """Readers pass over what they cannot read, which here would be lost without a word."""
    if not isinstance(request, Mapping):
        raise InputError(f'it must be an object with "messages", not {type(request).__name__}')
    fields = ("model", "messages", "system", "tools", "functions", "tool_choice", "response_format")
    try:
        text = json.dumps({key: request.get(key) for key in fields}, default=_dumped)
        body: Object = json.loads(text)
    except (TypeError, ValueError) as error:
        raise InputError(f"it is not JSON ({error})") from None
    _expect(body["model"], "model", str)
    _expect(body["system"], "system", str)
    _expect(body["response_format"], "response_format", dict)
    if dig(body, "response_format", "type") == "json_schema":
        _require(body["response_format"].get("json_schema"), "response_format.json_schema", dict)
    for key in ("messages", "tools", "functions"):
        _expect_objects(body[key], key)
    if not body["messages"]:
        raise InputError("it has no messages")
    for i, message in enumerate(body["messages"]):
        if message.get("role") not in _ROLES:
            raise InputError(f"messages[{i}].role must be one of {', '.join(_ROLES)}")
        _expect(message.get("content"), f"messages[{i}].content", str, list)
        _expect_objects(message.get("tool_calls"), f"messages[{i}].tool_calls")
    return body


def _dumped(value: object) -> object:
    """Callers append the OpenAI client's own reply objects to their messages."""
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_none=True)
    raise TypeError(f"it holds {type(value).__name__}")


def _require(value: object, place: str, *types: type) -> None:
    if not isinstance(value, types):
        raise InputError(f"{place} must be {' or '.join(_JSON_NAMES[one] for one in types)}")


def _expect(value: object, place: str, *types: type) -> None:
    if value is not None:
        _require(value, place, *types)


def _expect_objects(value: object, place: str) -> None:
    _expect(value, place, list)
    for i, item in enumerate(as_list(value)):
        _require(item, f"{place}[{i}]", dict)
