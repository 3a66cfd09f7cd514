"""An HTTP proxy in front of one loopback port, which records requests and breaks those that a test picks."""

import http.client
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: tuple[tuple[str, str], ...] = ()
    cut_short: bool = False  # The connection closes halfway through the body.


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes
    port: int

    def forward(self) -> Reply:
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        try:
            headers = {name: value for name, value in self.headers.items() if name.lower() != "expect"}
            connection.request(self.method, self.target, self.body, headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.read(), tuple(reply.getheaders()))
        finally:
            connection.close()


# Answers a request. None resets the connection.
Fault = Callable[[Request], Reply | None]


def s3_error(status: int, code: str) -> Reply:
    return Reply(status, f"\n <Error><Code>{code}</Code><Message>injected</Message></Error>".encode())


def unavailable(request: Request) -> Reply:
    return s3_error(503, "SlowDown")


def reset(request: Request) -> None:
    return None


def lost_reply(request: Request) -> None:
    request.forward()


def cut_short(request: Request) -> Reply:
    reply = request.forward()
    reply.cut_short = True
    return reply


def error_inside_200(request: Request) -> Reply:
    """S3 does this only to the requests that it answers with XML after slow work."""
    is_slow = request.method == "POST" or "x-amz-copy-source" in request.headers
    return s3_error(200, "InternalError") if is_slow else request.forward()


class FaultProxy(ThreadingHTTPServer):
    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream_port = port
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.answer: Fault = Request.forward

    def break_first_attempts(self, fault: Fault) -> None:
        """Each method and target meets the fault once."""
        seen: set[tuple[str, str]] = set()

        def answer(request: Request) -> Reply | None:
            is_first = (request.method, request.target) not in seen
            seen.add((request.method, request.target))
            return fault(request) if is_first else request.forward()

        self.answer = answer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: FaultProxy

    def handle(self) -> None:
        with suppress(ConnectionError):  # Tests kill the client.
            super().handle()

    def relay(self) -> None:
        size = int(self.headers.get("Content-Length", 0))
        request = Request(
            self.command, self.path, self.headers, self.rfile.read(size), self.server.upstream_port
        )
        reply = None
        if len(request.body) == size:
            self.server.requests.append(request)
            reply = self.server.answer(request)
        if reply is None:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for name, value in reply.headers:
            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body[: len(reply.body) // 2] if reply.cut_short else reply.body)
        self.close_connection = reply.cut_short

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@contextmanager
def fault_proxy(port: int) -> Iterator[FaultProxy]:
    with FaultProxy(port) as proxy:
        thread = threading.Thread(target=proxy.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
            thread.join()
