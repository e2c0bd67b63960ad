"""Who gets past mutual TLS, and certificates that are replaced under a running agent."""

import shutil
import ssl

from lab.program import MUSTER, muster
from trust.guarded import connect, connect_tls, contact, start_agent
from trust.raw_grpc import ask, session

FILES = ("ca.crt", "tls.crt", "tls.key")


def admits(daemon, identity):
    try:
        return ask(connect_tls(daemon.address, identity)) is not None
    except (ssl.SSLError, ConnectionError):
        return False


def test_only_a_coordinator_of_the_same_authority_is_admitted(certs):
    with start_agent("--tls-dir", certs / "ours/agent") as agent:
        assert ask(connect(agent.address)) is None
        assert not admits(agent, None)
        assert not admits(agent, certs / "theirs/coordinator")
        assert not admits(agent, certs / "ours/agent")
        assert admits(agent, certs / "ours/coordinator")


def test_an_expired_certificate_is_refused_on_both_sides(site_certs):
    with start_agent("--tls-dir", site_certs / "server") as agent:
        assert contact(agent.address, "--tls-dir", site_certs / "client") == "gpu07"
        assert not admits(agent, site_certs / "expired-client")
        assert (
            "has expired" in muster("check", "--hosts", agent.address, "--tls-dir", site_certs / "expired-client").err
        )
    assert "has expired" in muster("agent", "--tls-dir", site_certs / "expired-server").err


def test_no_address_but_loopback_is_served_or_dialled_in_the_clear(lab):
    cluster = lab(1, mbit=None)
    for words in (["agent", "--listen", "0.0.0.0"], ["agent", "--listen", ":7341"], ["check", "--hosts", "n0"]):
        assert cluster.start("n0", [MUSTER, *words]).wait(60) == 2
    assert cluster.log("n0").count("is not a loopback address") == 3


def test_new_certificates_are_taken_up_and_a_run_goes_on(certs):
    live = shutil.copytree(certs / "ours/agent", certs / "live")
    with start_agent("--tls-dir", live) as agent:
        with session(connect_tls(agent.address, certs / "ours/coordinator")) as running:
            for name in FILES:
                assert admits(agent, certs / "ours/coordinator")
                assert not admits(agent, certs / "theirs/coordinator")
                shutil.copy(certs / "theirs/agent" / name, live)
            assert not admits(agent, certs / "ours/coordinator")
            assert "muster.v1.Fingerprint" in running.run("ReadSystemTask")
        assert contact(agent.address, "--tls-dir", certs / "theirs/coordinator") == "gpu07"
        assert agent.log().count("now using the new certificates") == 1


def test_a_bad_set_leaves_the_old_one_in_use(certs):
    good, live = certs / "ours/agent", certs / "live"
    authority = (good / "ca.crt").read_text()
    faults = {
        "is not a PEM key": lambda: (live / "tls.key").write_text(""),
        "cannot read": lambda: (live / "tls.crt").unlink(),
        "is not the key of tls.crt": lambda: shutil.copy(certs / "theirs/agent/tls.key", live),
        "not signed by an authority": lambda: shutil.copy(certs / "theirs/agent/ca.crt", live),
        "cut short": lambda: (live / "ca.crt").write_text(authority + authority[:200]),
        "for the other side": lambda: shutil.copytree(certs / "ours/coordinator", live, dirs_exist_ok=True),
    }
    with start_agent("--tls-dir", shutil.copytree(good, live)) as agent:
        for cause, spoil in faults.items():
            spoil()
            assert admits(agent, certs / "ours/coordinator"), cause
            assert admits(agent, certs / "ours/coordinator"), cause
            assert agent.log().count(cause) == 1, agent.log()
            shutil.copytree(good, live, dirs_exist_ok=True)


def test_two_authorities_overlap_while_a_fleet_changes_over(certs):
    """Through a link that is turned, as Kubernetes replaces a secret."""
    both = (certs / "ours/agent/ca.crt").read_text() + (certs / "theirs/agent/ca.crt").read_text()
    for folder in ("ours/agent", "ours/coordinator", "theirs/agent", "theirs/coordinator"):
        (certs / folder / "ca.crt").write_text(both)
    (certs / "live").symlink_to("ours/agent")
    with start_agent("--tls-dir", certs / "live") as agent:
        assert contact(agent.address, "--tls-dir", certs / "theirs/coordinator") == "gpu07"
        (certs / "next").symlink_to("theirs/agent")
        (certs / "next").replace(certs / "live")
        assert contact(agent.address, "--tls-dir", certs / "ours/coordinator") == "gpu07"
        assert "now using the new certificates" in agent.log()
