"""Each limit of docs/limits.md: an input at what real sites have is read, and one past the limit is refused."""

import json
import resource
import subprocess

import pytest
from lab.program import MUSTER, clean_environment, muster

MIB = 1 << 20
RECORD = {"format_version": 1, "nodes": [{"name": "n1"}], "inputs": {}, "evidence": {}}
LAUNCH = ["python", "-m", "paddle.distributed.launch", "train.py"]


def refusal(*words, env=None):
    """Quickly, by a measure that a busy machine does not move: an input that was let through would pass this."""

    def little_time():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    command = [MUSTER, *map(str, words)]
    done = subprocess.run(command, env=clean_environment(env), capture_output=True, text=True, preexec_fn=little_time)
    assert done.returncode == 2, done.stderr
    return done.stderr


def file_with(tmp_path, text):
    (tmp_path / "input").write_text(text)
    return tmp_path / "input"


@pytest.mark.parametrize(
    ("words", "mib"),
    [
        ("hosts --hostfile", 16),
        ("check --topology", 16),
        ("check --policy", 1),
        ("check --profile", 1),
        ("doctor --kernel-log", 256),
        ("judge", 2000),
    ],
)
def test_a_file_past_its_size_is_refused_unread(tmp_path, words, mib):
    with open(tmp_path / "input", "wb") as sparse:
        sparse.truncate(mib * MIB + 1)
    assert f"over the limit of {mib} MiB" in refusal(*words.split(), tmp_path / "input")


def test_an_endless_file_is_refused(tmp_path):
    assert "over the limit of 16 MiB" in refusal("hosts", "--hostfile", "/dev/zero")
    assert "over the limit of 1 MiB" in refusal("hosts", "--hosts", "a", env={"MUSTER_CONFIG": "/dev/zero"})
    (tmp_path / "ca.crt").symlink_to("/dev/zero")
    assert "over the limit of 1 MiB" in refusal("agent", "--tls-dir", tmp_path)


def test_host_lists():
    assert len(muster("hosts", "--hosts", "r[1-256]n[1-256]").out.split()) == 65536
    assert "limit of 65536 hosts" in refusal("hosts", "--hosts", "n[0-65536]")
    assert "limit of 65536 hosts" in refusal("hosts", "--hosts", "n[1-18446744073709551615]")
    assert "limit of 65536 hosts" in refusal("hosts", "--hosts", "a[1-999]b[1-999]c[1-999]")
    assert "more than 8 ranges" in refusal("hosts", "--hosts", "n[1-65536]" + "[1]" * 200)
    assert "is not a host name" in refusal("hosts", "--hosts", "n" * 254)


def test_names_in_a_topology_or_a_policy(tmp_path):
    topology = "SwitchName=top" + " Nodes=n[1-65536]" * 50000
    assert "more than 1048576 names" in refusal("check", "--topology", file_with(tmp_path, topology))
    policy = "rdma:\n" + "- nodes: n[1-65536]\n" * 20000
    assert "more than 1048576 nodes" in refusal("check", "--policy", file_with(tmp_path, policy))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"env: [&a {'x' * 500000}{', *a' * 100000}]", "past the limit of 8 MiB"),
        ("k0: &k0 [x]\n" + "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 9}]\n" for n in range(20)), "past the limit"),
        ("rates: &a [*a]", "inside what it names"),
        ("[" * 100000, "line 1"),
        (",", "a stray character"),
    ],
    ids=["long aliases", "nested aliases", "a loop", "depth", "a comma"],
)
def test_yaml_that_would_grow_without_end(tmp_path, text, cause):
    file = file_with(tmp_path, text)
    assert cause in refusal("check", "--policy", file)
    assert cause in refusal("check", "--profile", file)
    assert cause in refusal("hosts", "--hosts", "a", env={"MUSTER_CONFIG": str(file)})


def test_records(tmp_path):
    assert muster("judge", file_with(tmp_path, json.dumps(RECORD))).code == 3
    assert "is not a whole Muster record" in refusal("judge", file_with(tmp_path, '{"x":' * 100000))


def test_flags():
    assert "over 4096 words" in refusal("check", "--", *LAUNCH, *["x"] * 4093)
    assert "up to 30d" in refusal("check", "--timeout", "31d")
    assert "64" in refusal("check", "--local", "65")
    assert "1024" in refusal("check", "--expect-gpus", "1025")
