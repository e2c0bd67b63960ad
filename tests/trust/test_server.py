"""`muster serve` under the same callers as an agent, and its HTTP port."""

import contextlib
import os
import shutil
import urllib.request

import pytest
from lab.program import muster, wait_until
from trust.guarded import NOBODY, Daemon, connect, connect_tls, free_address, relay, start_agent
from trust.raw_grpc import ask, field
from trust.test_certificates import admits
from trust.test_floods import MIB, flood, growth_mib, send_endless_message
from trust.test_terminal import CODES, assert_harmless, lying_node

API = "/muster.v1.Coordinator"


@contextlib.contextmanager
def serving(folder, *options):
    """A server with one agent, and with `http` as its page's address."""
    with start_agent(*(["--tls-dir", folder / "ours/agent"] if options else [])) as agent:
        api, http = free_address(), free_address()
        words = ["serve", "--listen", api, "--http", http, "--history", folder / "history.db", "--hosts", agent.address]
        with Daemon([*words, *options], api, "listens on") as server:
            server.http = http
            yield server


def check(address, *options):
    return muster("check", "--server", address, "--only", "env.consistency", *options)


def page(server, path="/healthz"):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://{server.http}{path}", timeout=60
    ) as reply:
        return reply.read().decode()


def status_of(server, request):
    with connect(server.http) as connection:
        with contextlib.suppress(ConnectionError):
            connection.sendall(request)
        return int(connection.recv(12).split()[1])


def test_each_certificate_gets_its_role_and_no_more(certs):
    ours = certs / "ours"
    with serving(certs, "--tls-dir", ours / "server") as server:
        assert ask(connect(server.address)) is None
        for identity in (None, ours / "agent", certs / "theirs/coordinator", certs / "theirs/reader"):
            assert not admits(server, identity), identity
        assert ask(connect_tls(server.address, ours / "reader"), f"{API}/GetSchedule") is not None
        for method in ("Run", "Forget"):
            assert ask(connect_tls(server.address, ours / "reader"), f"{API}/{method}") is None
        assert "env.consistency" in check(server.address, "--tls-dir", ours / "coordinator").out


def test_a_nodes_reader_key_cannot_drive_an_agent(certs):
    with start_agent("--tls-dir", certs / "ours/agent") as agent:
        assert not admits(agent, certs / "ours/reader")


def test_a_server_takes_up_new_certificates_for_its_callers_and_its_agents(certs):
    live = shutil.copytree(certs / "ours/server", certs / "live")
    with serving(certs, "--tls-dir", live) as server:
        shutil.copytree(certs / "theirs/server", live, dirs_exist_ok=True)
        shutil.copytree(certs / "theirs/agent", certs / "ours/agent", dirs_exist_ok=True)
        assert not admits(server, certs / "ours/coordinator")
        answer = check(server.address, "--tls-dir", certs / "theirs/coordinator", "--format", "json")
        assert "absence" not in answer.record["nodes"][0]


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")
def test_roots_server_without_tls_runs_nothing_for_another_user(tmp_path):
    with serving(tmp_path) as server:
        with relay(server.address, NOBODY) as address:
            assert "other users may only read" in check(address).err
        assert ask(connect(server.address, NOBODY), f"{API}/GetSchedule") is not None
        assert check(server.address, "--format", "json").record["nodes"]


def test_the_api_outlasts_a_flood_and_oversized_messages(tmp_path):
    with serving(tmp_path) as server, flood(server.address, 500):
        assert ask(connect(server.address), f"{API}/GetSchedule", field(15, bytes(MIB))) is not None
        assert ask(connect(server.address), f"{API}/GetSchedule", field(15, bytes(16 * MIB))) is None
        assert send_endless_message(connect(server.address), f"{API}/GetSchedule") < 512
        assert check(server.address, "--format", "json").record["nodes"]


def test_the_page_is_shown_during_a_flood(tmp_path):
    with serving(tmp_path) as server:
        idle = server.descriptors()
        with flood(server.http, 1000):
            assert page(server) == "ok\n"
            assert server.descriptors() < idle + 128 + 40
            assert server.status("Threads") < 128 + 80
        wait_until(lambda: server.descriptors() < idle + 10, "the flood's sockets are closed")


def test_odd_requests_get_a_refusal(tmp_path):
    with serving(tmp_path) as server:
        before = server.status("VmHWM")
        assert status_of(server, b"GET / HTTP/1.1\r\nX: " + bytes(400 * MIB)) == 431
        assert growth_mib(server, before) < 200  # a sanitizer takes some of its own
        assert status_of(server, b"POST / HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\nxx") == 405
        assert status_of(server, b"\x16\x03\x01\n\n") == 400
        for path in (b"/../history.db", b"/runs/../../etc/passwd", b"/runs/'%20OR%201=1--", b"/runs/\xff\x1b"):
            assert status_of(server, b"GET " + path + b" HTTP/1.1\r\n\r\n") == 404, path
        assert status_of(server, b"HEAD /metrics?x=1 HTTP/1.0\n\n") == 200


def test_no_callers_or_servers_text_reaches_a_terminal(tmp_path):
    with serving(tmp_path) as server:
        for method in ("Run", "GiveWay", "GetRecord", "GetStandings"):
            ask(connect(server.address), f"{API}/{method}", field(1, CODES))
        check(server.address)
        for words in (["history"], ["history", "--run", "last"], ["check", "--only", "env.consistency"]):
            with relay(
                server.address, rewrite=lambda chunk: lying_node(chunk).replace(b"env.con", b"\x1b[2Jcon")
            ) as lying:
                answer = muster(*words, "--server", lying)
            assert "?[2J" in answer.out, words
            assert_harmless(answer.out, answer.err)
        assert_harmless(server.log(), page(server, "/"), page(server, "/metrics"))
