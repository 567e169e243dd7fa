"""Reading request bodies under limits on size and time, and writing replies and refusals."""

import io
import zlib
from contextlib import suppress

import anyio
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import JSONResponse, Response

TRACE_BYTES = 64 << 20
SMALL_BYTES = 64 << 10
"""For a form, or the choice of what to export or delete."""
_SECONDS = 60
_GZIP_MEMBERS = 32


async def read(request: Request, limit: int) -> bytes:
    """The body as it was sent."""
    body = io.BytesIO()
    stated = request.headers.get("content-length", "")
    _check(int(stated) if stated.isdecimal() else 0, limit)
    try:
        with anyio.fail_after(_SECONDS):
            async for chunk in request.stream():
                _check(body.tell() + len(chunk), limit)
                body.write(chunk)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The body did not arrive within {_SECONDS} seconds.") from None
    return body.getvalue()


PROTOBUF, JSON = "application/x-protobuf", "application/json"
CHALLENGE = {"www-authenticate": 'Bearer realm="ctxreplay"'}
RETRY = {"retry-after": "2"}


def unpack(body: bytes, encoding: str, limit: int) -> bytes:
    if encoding in ("", "identity"):
        return body
    if encoding != "gzip":
        raise HTTPException(415, "Send the body as it is, or with Content-Encoding: gzip.")
    unpacked = b""
    for _ in range(_GZIP_MEMBERS):  # the gzip module would work through millions of empty ones
        member = zlib.decompressobj(zlib.MAX_WBITS | 16)
        with suppress(zlib.error):
            unpacked += member.decompress(body, limit + 1 - len(unpacked))
        _check(len(unpacked), limit)
        if not member.eof:
            raise HTTPException(400, "The gzip body is cut off or damaged.")
        if not (body := member.unused_data):
            return unpacked
    raise HTTPException(413, f"The gzip body has more than {_GZIP_MEMBERS} members, the limit.")


def _check(size: int, limit: int) -> None:
    if size > limit:
        most = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
        raise HTTPException(413, f"The body holds more than {most}, which is the limit.")


def media_type(request: HTTPConnection) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def reply(request: HTTPConnection, message: Message, status: int = 200) -> Response:
    if media_type(request) == PROTOBUF:
        return Response(message.SerializeToString(), status, media_type=PROTOBUF)
    return JSONResponse(MessageToDict(message), status)


def refusal(request: HTTPConnection, error: HTTPException) -> Response:
    sentence = error.detail.encode(errors="replace").decode()
    response = reply(request, Status(message=sentence), error.status_code)
    response.headers.update(error.headers or {})
    return response
