"""Too many connections, calls or bytes: the agent stays bounded, and a rightful run works."""

import contextlib
import gzip
import resource
import struct
import threading

import pytest
from lab.program import wait_until
from trust.guarded import connect, connect_tls, contact, start_agent
from trust.raw_grpc import SESSION, Connection, ask, field, opening, session

MIB = 1 << 20
MOST_CONNECTIONS = 256
STRANGER = "127.0.0.2"


@contextlib.contextmanager
def flood(address, count, source=STRANGER):
    """Connections that say nothing, or stop within their first words."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if hard < count + 100:
        pytest.skip("too few descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with contextlib.ExitStack() as held:
        for index in range(count):
            connection = held.enter_context(connect(address, source=source))
            with contextlib.suppress(ConnectionError):
                connection.sendall([b"", b"\x16\x03\x01\x02\x00\x01", b"PRI * HTTP/2.0\r\n"][index % 3])
        yield


def growth_mib(daemon, before_kib):
    return (daemon.status("VmHWM") - before_kib) / 1024


def test_a_flood_of_connections_pushes_out_only_its_own(certs):
    tls = certs / "ours/coordinator"
    with start_agent("--tls-dir", certs / "ours/agent") as agent:
        idle = agent.descriptors()
        early = connect_tls(agent.address, tls)
        with flood(agent.address, 2000):
            assert contact(agent.address, "--tls-dir", tls) == "gpu07"
            assert agent.descriptors() < idle + MOST_CONNECTIONS + 64
            assert agent.status("Threads") < 40
            assert ask(early) is not None
        wait_until(lambda: agent.descriptors() < idle + 10, "the flood's sockets are closed")


def test_a_run_outlasts_a_flood_from_its_own_address():
    with start_agent() as agent, session(connect(agent.address)) as run, flood(agent.address, 600, "127.0.0.1"):
        assert ask(connect(agent.address)) is not None
        assert "muster.v1.Fingerprint" in run.run("ReadSystemTask")


def test_a_flood_leaves_an_agent_with_few_descriptors_enough_to_work():
    few = ["sh", "-c", 'ulimit -n 80 && exec "$@"', "sh"]
    with start_agent(prefix=few) as agent, flood(agent.address, 200), session(connect(agent.address)) as run:
        assert "muster.v1.Fingerprint" in run.run("ReadSystemTask")


def test_an_agent_that_ran_out_of_descriptors_recovers():
    with start_agent() as agent:
        resource.prlimit(agent.process.pid, resource.RLIMIT_NOFILE, (64, 64))
        with flood(agent.address, 100):
            wait_until(lambda: agent.descriptors() == 64, "it has no descriptor left")
        wait_until(lambda: agent.descriptors() < 32, "the flood's sockets are closed")
        assert ask(connect(agent.address)) is not None


def test_calls_that_never_open_take_a_bounded_number_of_threads():
    with start_agent() as agent, session(connect(agent.address)) as run:
        with contextlib.ExitStack() as held:
            for _ in range(60):
                client = Connection(held.enter_context(connect(agent.address)))
                calls = [client.call(SESSION) for _ in range(16)]
            assert client.receive(calls[-1]) is None
            assert agent.status("Threads") < 2 * 128 + 40
            assert run.is_alive()
        wait_until(lambda: agent.status("Threads") < 40, "the threads have ended")
        assert ask(connect(agent.address)) is not None


@pytest.mark.parametrize(("size", "answered"), [(MIB, True), (64 * MIB + 1, False)])
def test_a_message_over_the_limit_is_refused(size, answered):
    with start_agent() as agent:
        assert (ask(connect(agent.address), SESSION, opening(padding=field(15, bytes(size)))) is not None) == answered
        assert contact(agent.address) == "gpu07"


def send_endless_message(connection, method=SESSION):
    """The MiB that the server took of a message of 4 GiB, up to 1024."""
    sent = 0
    with connection, contextlib.suppress(ConnectionError):
        client = Connection(connection)
        stream = client.call(method)
        client.send_bytes(stream, struct.pack(">BI", 0, 0xFFFFFFF0))
        while sent < 1024 and client.send_bytes(stream, bytes(MIB)):
            sent += 1
    return sent


def test_endless_messages_are_cut_off():
    with start_agent() as agent:
        before = agent.status("VmHWM")
        taken = []
        senders = [
            threading.Thread(target=lambda: taken.append(send_endless_message(connect(agent.address))))
            for _ in range(3)
        ]
        for sender in senders:
            sender.start()
        for sender in senders:
            sender.join()
        assert len(taken) == 3
        assert max(taken) < 512
        assert growth_mib(agent, before) < 1024  # unbounded it would be 3072; a sanitizer keeps what is freed
        assert contact(agent.address) == "gpu07"


def test_a_small_message_that_inflates_is_not_unpacked():
    bomb = gzip.compress(opening(padding=field(15, bytes(200 * MIB))), 1)
    with start_agent() as agent, connect(agent.address) as connection:
        before = agent.status("VmHWM")
        client = Connection(connection)
        stream = client.call(SESSION, {"grpc-encoding": "gzip"})
        client.send(stream, bomb, compressed=True)
        assert client.receive(stream) is None
        assert growth_mib(agent, before) < 100
