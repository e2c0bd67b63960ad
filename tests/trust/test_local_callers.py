"""What root's agent without TLS does for a user of its own machine."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from lab.program import BUILD, muster, wait_until
from lab.software_tree import PYTHON, SoftwareTree
from trust.guarded import NOBODY, connect, connect_tls, relay, start_agent
from trust.raw_grpc import SESSION, Connection, field, opening, session

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")
NAMELESS = 54321


def job_in(folder, owner):
    """An environment that only its owner may read."""
    tree = SoftwareTree(folder / str(owner))
    tree.python()
    tree.package(f"secret-of-{owner}", "1.0")
    os.chown(tree.root, owner, owner)
    tree.root.chmod(0o700)
    return field(2, str(tree.path(PYTHON)))


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def users_of_workers(agent):
    tasks = Path(f"/proc/{agent.process.pid}/task")
    workers = [pid for children in tasks.glob("*/children") for pid in children.read_text().split()]
    states = [Path(f"/proc/{pid}/status").read_text().splitlines() for pid in workers]
    return sorted(
        {
            int(number)
            for lines in states
            for line in lines
            if line[1:4] == "id:" and line[0] in "UG"
            for number in line.split()[1:]
        }
    )


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_a_job_is_read_with_the_callers_rights(open_folder, host):
    if host == "::1" and not has_ipv6():
        pytest.skip("this machine has no IPv6")
    jobs = {owner: job_in(open_folder, owner) for owner in (0, NOBODY, NAMELESS)}
    with start_agent(host=host) as agent:
        for caller in jobs:
            with session(connect(agent.address, caller)) as run:
                read = [owner for owner, job in jobs.items() if "secret-of-" in run.run("ReadSoftwareTask", job)]
            assert read == ([caller] if caller else list(jobs))
        assert f"with the rights of user {NAMELESS}" in agent.log()


def test_a_path_in_a_closed_folder_is_not_told(open_folder):
    (open_folder / "closed/secret").mkdir(parents=True)
    (open_folder / "closed").chmod(0o700)
    survey = field(2, f"{open_folder}/closed/secret")
    with start_agent() as agent:
        for caller, mentions in ((0, 2), (NOBODY, 1)):  # once as asked, and once as found
            with session(connect(agent.address, caller)) as run:
                assert run.run("LaunchSurveyTask", survey).count("closed/secret") == mentions


def test_only_fixed_readings_keep_roots_rights():
    with start_agent() as agent:
        for kind, user in (("ReadKernelLogTask", 0), ("HostMemoryTask", NOBODY), ("LaunchRehearsalTask", NOBODY)):
            with session(connect(agent.address, NOBODY)) as run:
                run.run(kind)
                assert users_of_workers(agent) == [user], kind


def test_a_caller_that_has_hung_up_is_not_taken_for_root():
    """The kernel shows a socket that is closing as root's."""
    with start_agent() as agent:
        agent.process.send_signal(signal.SIGSTOP)
        with connect(agent.address, NAMELESS) as connection:
            client = Connection(connection)
            client.send(client.call(SESSION), opening())
            connection.shutdown(socket.SHUT_WR)
            agent.process.send_signal(signal.SIGCONT)
            while connection.recv(4096):
                pass
        assert not any(line.endswith("started") for line in agent.log().splitlines())


def test_a_certificate_gets_the_agents_own_rights(open_folder, certs):
    with (
        start_agent("--tls-dir", certs / "ours/agent") as agent,
        relay(agent.address, NOBODY) as address,
        session(connect_tls(address, certs / "ours/coordinator")) as run,
    ):
        assert "secret-of-0" in run.run("ReadSoftwareTask", job_in(open_folder, 0))


def test_an_unprivileged_users_check_still_works():
    rank = BUILD / "libexec/muster/muster-mpi-rank"
    if subprocess.run(["test", "-x", rank], user=NOBODY, check=False).returncode != 0:
        pytest.skip("other users may not enter the build folder")
    with start_agent() as first, start_agent("--name", "gpu08") as second:
        with relay(first.address, NOBODY) as one, relay(second.address, NOBODY) as other:
            answer = muster("check", "--hosts", f"{one},{other}", "--only", "mpi,net,host", "--format", "json")
        assert [t["outcome"]["failure"] for t in answer.record["evidence"]["trials"] if "failure" in t["outcome"]] == []
        assert answer.value("mpi.allreduce", "busbw") > 0
        wait_until(lambda: "ended" in first.log(), "the run has ended")
        assert f"with the rights of user {NOBODY}" in first.log()
