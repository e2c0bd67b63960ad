"""Just enough of HTTP/2 and protobuf to send what Muster's own client never would."""

from __future__ import annotations

import contextlib
import socket
import struct
from collections.abc import Iterator

DATA, HEADERS, RESET, SETTINGS, PING, GO_AWAY, WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
END_STREAM, ACK, END_HEADERS = 1, 1, 4
LONGEST_FRAME = 16384
FIRST_WINDOW = 65535
SESSION = "/muster.v1.Agent/Session"
HEALTH = "/grpc.health.v1.Health/Check"


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    content = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(content)) + content


def variable(number: int, name: str, value: str) -> bytes:
    return field(number, field(1, name) + field(2, value))


class Connection:
    """Each method raises OSError once the server has closed it."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._next_stream = 1
        self._first_window = FIRST_WINDOW
        self._spent = {0: 0}
        self._received: dict[int, bytes] = {}
        self._ended: set[int] = set()
        connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self._write(SETTINGS, 0, 0, struct.pack(">HI", 4, 1 << 30))
        self._write(WINDOW_UPDATE, 0, 0, struct.pack(">I", 1 << 30))

    def call(self, method: str, headers: dict[str, str] | None = None) -> int:
        start = {":method": "POST", ":scheme": "http", ":path": method, ":authority": "muster-agent"}
        pairs = {**start, "content-type": "application/grpc", "te": "trailers", **(headers or {})}.items()
        block = b"".join(b"\0" + b"".join(bytes([len(word)]) + word.encode() for word in pair) for pair in pairs)
        stream, self._next_stream = self._next_stream, self._next_stream + 2
        self._spent[stream], self._received[stream] = 0, b""
        self._write(HEADERS, END_HEADERS, stream, block)
        return stream

    def send(self, stream: int, message: bytes, compressed: bool = False, last: bool = False) -> None:
        self.send_bytes(stream, struct.pack(">BI", compressed, len(message)) + message)
        if last:
            self._write(DATA, END_STREAM, stream, b"")

    def send_bytes(self, stream: int, content: bytes) -> bool:
        """False once the server has ended the call."""
        rest = memoryview(content)
        while rest and stream not in self._ended:
            room = min(FIRST_WINDOW - self._spent[0], self._first_window - self._spent[stream], LONGEST_FRAME)
            if room <= 0:
                self._read_frame()
                continue
            piece, rest = rest[:room], rest[room:]
            self._write(DATA, 0, stream, bytes(piece))
            self._spent[0] += len(piece)
            self._spent[stream] += len(piece)
        return stream not in self._ended

    def receive(self, stream: int) -> bytes | None:
        """The next message; None at the call's end."""
        while len(held := self._received[stream]) < (end := 5 + int.from_bytes(held[1:5], "big")):
            if stream in self._ended:
                return None
            self._read_frame()
        self._received[stream] = held[end:]
        return held[5:end]

    def _write(self, kind: int, flags: int, stream: int, payload: bytes) -> None:
        self.socket.sendall(len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload)

    def _read(self, size: int) -> bytes:
        content = b""
        while len(content) < size:
            content += (piece := self.socket.recv(size - len(content)))
            if not piece:
                raise ConnectionResetError
        return content

    def _read_frame(self) -> None:
        head = self._read(9)
        kind, flags, stream = struct.unpack(">BBI", head[3:])
        payload = self._read(int.from_bytes(head[:3], "big"))
        if kind == DATA:
            self._received[stream] += payload
        if kind == RESET or (kind in (DATA, HEADERS) and flags & END_STREAM):
            self._ended.add(stream)
        if kind == WINDOW_UPDATE:
            self._spent[stream] -= int.from_bytes(payload, "big")
        if kind == SETTINGS and not flags & ACK:
            self._first_window = dict(struct.iter_unpack(">HI", payload)).get(4, self._first_window)
            self._write(SETTINGS, ACK, 0, b"")
        if kind == PING and not flags & ACK:
            self._write(PING, ACK, 0, payload)


def ask(connection: socket.socket, method: str = HEALTH, request: bytes = b"") -> bytes | None:
    """The first answer; None when the call or the connection is refused."""
    with connection, contextlib.suppress(ConnectionError, BrokenPipeError):
        client = Connection(connection)
        stream = client.call(method)
        client.send(stream, request, last=True)
        return client.receive(stream)
    return None


def opening(holder: str = "a test", padding: bytes = b"") -> bytes:
    return field(1, field(1, "run") + field(2, holder) + field(3, 60000) + padding)


class Session:
    """A lease on an agent, as agent.proto describes it."""

    def __init__(self, connection: socket.socket, holder: str = "a test") -> None:
        self.client = Connection(connection)
        self.stream = self.client.call(SESSION)
        opened = self.exchange(opening(holder))
        assert opened and opened.startswith(b"\x0a"), opened

    def exchange(self, command: bytes) -> bytes | None:
        self.client.send(self.stream, command)
        return self.client.receive(self.stream)

    def is_alive(self) -> bool:
        return self.exchange(field(2, b"")) == field(3, b"")

    def run(self, kind: str, spec: bytes = b"", envelope: bytes = b"") -> str:
        """The task's next event, undecoded, for its texts to be searched."""
        packed = field(1, f"type.googleapis.com/muster.v1.{kind}") + field(2, spec)
        event = self.exchange(field(3, field(1, 1) + field(6, packed) + field(7, 60000) + envelope))
        return (event or b"").decode(errors="replace")


@contextlib.contextmanager
def session(connection: socket.socket, holder: str = "a test") -> Iterator[Session]:
    """It ends only when the agent has let go, so that the next one is not turned away."""
    with connection:
        held = Session(connection, holder)
        yield held
        with contextlib.suppress(OSError):
            held.client.send(held.stream, b"", last=True)
            while held.client.receive(held.stream) is not None:
                pass
