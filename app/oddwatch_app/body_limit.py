"""Hands a route its body whole and decompressed, or refuses it without reading past the limit."""

import zlib

import cramjam
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oddwatch_app.config import MIB

# FastAPI builds Python objects from all of a body before it checks any, at many times the size.
SMALL_BODY_MIB = 4

_GZIP_FRAME = 16 + zlib.MAX_WBITS


class BodyLimit:
    """Starlette's own limit answers in plain text; this one raises, so the answer is a problem document."""

    def __init__(self, app: ASGIApp, limit_mib: int) -> None:
        self._app, self._limit_mib = app, limit_mib

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            receive = scope["body"] = _Body(scope, receive, self._limit_mib)
        await self._app(scope, receive, send)


async def large_body(request: Request, most_mib: int | None = None) -> bytes:
    """The body under the full limit, or `most_mib` if that is less, for a route that bounds its own parsing."""
    body: _Body = request.scope["body"]
    body.limit_mib = min(body.full_limit_mib, most_mib or body.full_limit_mib)
    if (message := await body())["type"] != "http.request":
        raise ClientDisconnect
    return bytes(message["body"])


class _Body:
    def __init__(self, scope: Scope, receive: Receive, limit_mib: int) -> None:
        self._scope, self._receive = scope, receive
        self.limit_mib, self.full_limit_mib = min(limit_mib, SMALL_BODY_MIB), limit_mib

    async def __call__(self) -> Message:
        headers = dict(self._scope["headers"])
        encoding = headers.get(b"content-encoding", b"").lower()
        if encoding not in (b"", b"identity", b"gzip", b"snappy"):
            raise HTTPException(415, "Content-Encoding: send gzip, snappy or none", {"Accept-Encoding": "gzip, snappy"})
        self._check(int(headers.get(b"content-length", 0)))
        chunks, size = [], 0
        while (message := await self._receive())["type"] == "http.request":
            chunks.append(message["body"])
            size += len(message["body"])
            self._check(size)
            if not message["more_body"]:
                return {**message, "body": self._decoded(b"".join(chunks), encoding)}
        return message

    def _decoded(self, data: bytes, encoding: bytes) -> bytes:
        if encoding == b"gzip":
            return self._from_gzip(data)
        return self._from_snappy(data) if encoding == b"snappy" else data

    def _from_snappy(self, data: bytes) -> bytes:
        """The block format, which Prometheus sends. It starts with the size that it will have."""
        try:
            self._check(cramjam.snappy.decompress_raw_len(data), " once decompressed")
            return bytes(cramjam.snappy.decompress_raw(data))
        except cramjam.DecompressionError as error:
            raise HTTPException(422, f"body: not a snappy block, as Content-Encoding says: {error}") from error

    def _from_gzip(self, data: bytes) -> bytes:
        stream = zlib.decompressobj(_GZIP_FRAME)
        try:
            plain = stream.decompress(data, self.limit_mib * MIB + 1)
        except zlib.error as error:
            raise HTTPException(422, f"body: not gzip, as Content-Encoding says: {error}") from error
        self._check(len(plain), " once decompressed")
        if not stream.eof or stream.unused_data:
            raise HTTPException(422, "body: the gzip stream is cut short, or something follows it")
        return plain

    def _check(self, size: int, when: str = "") -> None:
        if size > self.limit_mib * MIB:
            raise HTTPException(413, f"body: over the limit of {self.limit_mib} MiB{when}; send less in one request")
