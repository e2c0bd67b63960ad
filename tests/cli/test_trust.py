"""Mutual TLS as the commands show it, against an agent on loopback. tests/trust has the guards themselves."""

import contextlib
import shutil
import socket

import pytest
from lab.program import muster
from trust.guarded import contact, start_agent


@contextlib.contextmanager
def agent(*options):
    with start_agent(*options) as daemon:
        yield daemon.address


@pytest.fixture
def certs(tmp_path):
    for name in ("ours", "theirs"):
        assert muster("certs", tmp_path / name).code == 0
    return tmp_path


def test_only_the_coordinators_certificate_opens_an_agent(certs):
    mixed = certs / "mixed"
    shutil.copytree(certs / "theirs/coordinator", mixed)
    shutil.copy(certs / "ours/agent/ca.crt", mixed)
    with agent("--tls-dir", certs / "ours/agent") as address:
        assert contact(address, "--tls-dir", certs / "ours/coordinator") == "gpu07"
        assert contact(address) == "REJECTED"
        assert contact(address, "--tls-dir", certs / "theirs/coordinator") == "REJECTED"
        assert contact(address, "--tls-dir", mixed) == "REJECTED"


def test_an_agents_folder_is_refused_with_a_hint(certs):
    ours = certs / "ours"
    with agent("--tls-dir", ours / "agent") as address:
        assert "coordinator/" in muster("check", "--hosts", address, "--tls-dir", ours / "agent").err


def test_certs_keeps_keys_private_and_overwrites_nothing(certs):
    key = certs / "ours/agent/tls.key"
    before = key.read_text()
    assert key.stat().st_mode & 0o077 == 0
    assert muster("certs", certs / "ours").code == 2
    assert key.read_text() == before


def test_hundreds_of_silent_hosts_do_not_hide_the_one_that_answers():
    with contextlib.ExitStack() as stack, agent() as address:
        silent = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(300)]
        hosts = ",".join([*(f"127.0.0.1:{each.getsockname()[1]}" for each in silent), address])
        nodes = muster("fingerprint", "--hosts", hosts, "--timeout", "9", "--format", "json").record["nodes"]
    assert [node.get("absence", {}).get("kind") for node in nodes] == ["SILENT"] * 300 + [None]


def test_a_second_agent_cannot_share_the_port():
    with agent() as address:
        second = muster("agent", "--listen", address)
    assert (second.code, "in use" in second.err) == (2, True)


def test_a_proxy_variable_is_ignored():
    with agent() as address, socket.create_server(("127.0.0.1", 0)) as silent_proxy:
        proxy = f"http://127.0.0.1:{silent_proxy.getsockname()[1]}"
        assert contact(address, env={"http_proxy": proxy, "https_proxy": proxy, "no_proxy": ""}) == "gpu07"
