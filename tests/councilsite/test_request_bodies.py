import asyncio

from twisted.web.http import Request
from twisted.web.test.requesthelper import DummyChannel

from councilsite import request_bodies

FORM = b"topic=" + b"a" * 3 * request_bodies.CHUNK_BYTES


def posted():
    request = Request(DummyChannel())
    request_bodies.leave_unparsed(request)
    request.requestHeaders.addRawHeader("Content-Type", "application/x-www-form-urlencoded")
    request.gotLength(len(FORM))
    request.handleContentChunk(FORM)
    request.requestReceived(b"POST", b"/", b"HTTP/1.1")
    return request


def test_twisted_leaves_a_form_to_django():
    assert posted().args == {}


def test_a_large_body_arrives_whole_and_in_pieces():
    async def end():
        return {"body": b""}

    async def pieces(receive):
        return [(await receive())["body"] for _ in range(5)]

    received = asyncio.run(pieces(request_bodies.read_first(request_bodies.take(posted()), end)))
    assert b"".join(received) == FORM
    assert max(map(len, received)) == request_bodies.CHUNK_BYTES
