"""A real agent or server on loopback, and the parties that the tests of trust put around it."""

from __future__ import annotations

import contextlib
import os
import socket
import ssl
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from lab.program import MUSTER, clean_environment, muster, wait_until

NOBODY = 65534


def free_address(host: str = "127.0.0.1") -> str:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, 0), family=family) as probe:
        return f"{f'[{host}]' if ':' in host else host}:{probe.getsockname()[1]}"


class Daemon:
    """`muster WORDS...`, from when its log says `ready` until the end of a `with`."""

    def __init__(self, words: Sequence[str | Path], address: str, ready: str, prefix: Sequence[str] = ()) -> None:
        self.address = address
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        command = [*prefix, MUSTER, *map(str, words)]
        self.process = subprocess.Popen(command, stderr=self._log, stdout=self._log, env=clean_environment())
        wait_until(lambda: ready in self.log() or self.process.poll() is not None, "it listens", 60)
        assert self.process.poll() is None, self.log()

    def __enter__(self) -> Daemon:
        return self

    def __exit__(self, *failure: object) -> None:
        self.process.terminate()
        code = self.process.wait(60)
        assert code == 0 or failure[0], self.log()

    def log(self) -> str:
        return Path(self._log.name).read_text(errors="replace")

    def status(self, name: str) -> int:
        """A number of /proc/PID/status, such as Threads, or VmHWM in KiB."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))


def start_agent(*options: str | Path, host: str = "127.0.0.1", prefix: Sequence[str] = ()) -> Daemon:
    address = free_address(host)
    return Daemon(["agent", "--listen", address, "--name", "gpu07", *options], address, "listens on", prefix)


def contact(address: str, *options: str | Path, env: dict[str, str] | None = None) -> str:
    """The agent's name as a real coordinator learns it, or else the kind of its absence."""
    node = muster("fingerprint", "--hosts", address, "--format", "json", *options, env=env).record["nodes"][0]
    return str(node["absence"]["kind"] if "absence" in node else node["name"])


def connect(address: str, user: int | None = None, source: str = "") -> socket.socket:
    """A socket belongs to whoever made it, so root can call as any `user`."""
    host, port = address.rsplit(":", 1)
    own = os.geteuid()
    os.seteuid(own if user is None else user)
    try:
        connection = socket.socket(socket.AF_INET6 if "[" in host else socket.AF_INET)
    finally:
        os.seteuid(own)
    connection.settimeout(60)
    if source:
        connection.bind((source, 0))
    connection.connect((host.strip("[]"), int(port)))
    return connection


def connect_tls(address: str, identity: Path | None) -> socket.socket:
    """It takes any server, so that only the server's checks are tested."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    if identity:
        context.load_cert_chain(identity / "tls.crt", identity / "tls.key")
    context.set_alpn_protocols(["h2"])
    return context.wrap_socket(connect(address))


@contextlib.contextmanager
def relay(address: str, user: int | None = None, rewrite: Callable[[bytes], bytes] = bytes) -> Iterator[str]:
    """An address that passes one connection on as `user`, and rewrites what comes back."""

    def pump(source: socket.socket, sink: socket.socket, change: Callable[[bytes], bytes]) -> None:
        with contextlib.suppress(OSError):
            while chunk := source.recv(1 << 20):
                sink.sendall(change(chunk))
            sink.shutdown(socket.SHUT_WR)

    def serve() -> None:
        with listener.accept()[0] as caller:
            threading.Thread(target=pump, args=(caller, onward, bytes), daemon=True).start()
            pump(onward, caller, rewrite)

    with socket.create_server(("127.0.0.1", 0)) as listener, connect(address, user) as onward:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
