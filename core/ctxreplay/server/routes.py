"""`POST /api/v1/memory/export` and `/api/v1/memory/delete`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from ctxreplay import privacy
from ctxreplay.model import InputError
from ctxreplay.model.errors import explain
from ctxreplay.privacy.typed import as_masked
from ctxreplay.server import http
from ctxreplay.server.replies import JSON, media_type
from ctxreplay.store import Store, strays


class _Whose(BaseModel, extra="forbid", strict=True):
    """A misspelt `mask` must not give an export in the clear."""

    session_id: str | None = None
    user_id: str | None = None


class _Export(_Whose):
    mask: bool = False
    patterns: list[str] = []


_Asked = TypeVar("_Asked", bound=_Whose)


async def export(store: Store, request: Request) -> Response:
    lines = await run_in_threadpool(_export, store, await _asked(request, _Export))
    saved_as = {"content-disposition": 'attachment; filename="export.jsonl"'}
    return StreamingResponse(lines, headers=saved_as, media_type="application/x-ndjson")


async def delete(store: Store, request: Request) -> Response:
    ids = await run_in_threadpool(_delete, store, await _asked(request, _Whose))
    return JSONResponse({"deleted": ids})


def _export(store: Store, asked: _Export) -> Iterator[str]:
    case = _case(store, asked)
    with _refused_as(400):
        masker = privacy.Masker(store, asked.patterns) if asked.mask or asked.patterns else None
        return privacy.export(store, case, masker)


def _delete(store: Store, asked: _Whose) -> tuple[str, ...]:
    if user := asked.user_id:
        strays.erase_of(
            store.database, [user, as_masked(store, user, strays.users(store.database))]
        )
    privacy.delete(store, case := _case(store, asked))
    return case.ids


async def _asked(request: Request, shape: type[_Asked]) -> _Asked:
    if media_type(request) != JSON:
        raise HTTPException(415, f"Send the body with Content-Type: {JSON}.")
    try:
        asked = shape.model_validate_json(await http.read(request, http.SMALL_BYTES))
    except ValidationError as error:
        raise HTTPException(400, f"Cannot use the body: {explain(error)}.") from None
    if bool(asked.session_id) == bool(asked.user_id):
        raise HTTPException(400, "Give either session_id or user_id.")
    return asked


def _case(store: Store, asked: _Whose) -> privacy.Case:
    store.listings()  # a store that cannot be read must not pass for one that holds nothing
    with _refused_as(404):
        return privacy.find_case(store, asked.session_id, asked.user_id)


@contextmanager
def _refused_as(status: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        # The store's own faults come from an error beneath, and are worth a retry.
        if error.__cause__:
            raise
        raise HTTPException(status, str(error)) from None
