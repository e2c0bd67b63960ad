"""Launch lines and states of three nodes, healthy and not. In a line, {i} is the node's index and {ip} its address."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lab.cluster import HEAD
from launch.launch_lab import LaunchLab

MASTER = "--master 10.88.0.1:8090 --nnodes 3"
IPS = "--ips 10.88.0.1,10.88.0.2,10.88.0.3"
ETCD = "--master etcd://10.88.0.254:2379 --job_id lab"
PROXY = "http://10.88.0.254:3128"
# etcd3 cannot be imported with today's protobuf otherwise, and gRPC's fork handlers now and then abort a new worker.
ETCD_ENV = {"PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION": "python", "GRPC_ENABLE_FORK_SUPPORT": "0"}

SetUp = Callable[[LaunchLab], object]


@dataclass
class Scenario:
    name: str
    flags: str
    # The FAIL that Muster must give, as "ID NODES"; empty for a healthy scenario.
    fault: str = ""
    set_up: SetUp = lambda _: None
    env: Mapping[str, str] = field(default_factory=dict)
    script: str = "train.py"
    nodes: tuple[str, ...] = ("n0", "n1", "n2")
    # Where Paddle 2 differs.
    fault_in_2: str = ""

    @property
    def differs_by_node(self) -> bool:
        return "{" in "".join([self.flags, *self.env.values()])

    @property
    def needs_etcd(self) -> bool:
        return "etcd://" in self.flags

    def line(self, lab: LaunchLab, node: str) -> str:
        assignments = "".join(f"{name}={value} " for name, value in self.env.items() if "{" in value)
        return on_node(f"{assignments}python3 -m paddle.distributed.launch {self.flags} {self.script}", lab, node)

    @property
    def exported(self) -> dict[str, str]:
        """The variables that all nodes inherit."""
        return {name: value for name, value in self.env.items() if "{" not in value}


def on_node(text: str, lab: LaunchLab, node: str) -> str:
    index = lab.nodes.index(node)
    first = "n0" if index else "127.0.0.1"
    return text.format(i=index, ip=lab.address(node), reverse=2 - index, count=1 + index % 2, first=first)


def own_name(address: str | None, *nodes: str) -> SetUp:
    def set_up(lab: LaunchLab) -> None:
        for node in nodes:
            lab.resolve(node, node, address)

    return set_up


def full_names(lab: LaunchLab) -> None:
    for node in lab.nodes:
        lab.resolve(node, node, lab.address(node), f"{node}.rack1.test")


def names_on_docker(lab: LaunchLab) -> None:
    for node in ("n1", "n2"):
        lab.add_bridge(node, "docker0", "172.17.0.1")
        lab.resolve(node, node, "172.17.0.1")


def named(node: str, hostname: str) -> SetUp:
    return lambda lab: lab.hostnames.update({node: hostname})


def working_proxy(lab: LaunchLab) -> None:
    lab.listen(HEAD, 3128, ["python3", str(Path(__file__).with_name("http_proxy.py")), "3128"])


def dead_second_network(lab: LaunchLab) -> None:
    for node in lab.nodes:
        lab.drop(node, "iifname eth1")


def cut_off_caller(lab: LaunchLab) -> None:
    for node in ("n0", "n1"):
        lab.drop(node, f"ip saddr {lab.address('n2')}")


def add_ipv6(lab: LaunchLab) -> None:
    for index, node in enumerate(lab.nodes):
        lab.ip(node, f"address add fd00::{index + 1}/64 dev eth0 nodad")


def two_faults(lab: LaunchLab) -> None:
    lab.resolve("n0", "n0", "127.0.1.1")
    lab.listen("n0", 8090)


def etcd(lab: LaunchLab) -> None:
    for node in lab.nodes:
        lab.resolve(node, "etcd0", lab.address(HEAD))
    urls = ["--listen-client-urls", "http://0.0.0.0:2379", "--advertise-client-urls", "http://10.88.0.254:2379"]
    lab.listen(HEAD, 2379, [shutil.which("etcd") or "etcd", "--data-dir", str(lab.folder / "etcd"), *urls])


HEALTHY = [
    Scenario("a master", MASTER),
    Scenario("an address list", IPS),
]

ODD = [
    Scenario("master on the last node", "--master=10.88.0.3:8090 --nnodes=3"),
    Scenario(
        "list in reverse, two workers each", "--ips=10.88.0.3,10.88.0.2,10.88.0.1 --nproc_per_node 2 --start_port 7000"
    ),
    Scenario("abbreviated flags, sorted by address", "--mast 10.88.0.2:8090 --nn 3 --sort yes"),
    Scenario("variables in place of flags", "", env={"PADDLE_MASTER": "10.88.0.2:8090", "PADDLE_NNODES": "3"}),
    Scenario("a variable corrects a flag", "--master 10.88.0.1:8090 --nnodes 8", env={"PADDLE_NNODES": "3"}),
    Scenario("endpoints from a scheduler", "", env={"PADDLE_TRAINER_ENDPOINTS": "10.88.0.2,10.88.0.1,10.88.0.3"}),
    Scenario("a range of nodes", "--master 10.88.0.1:8090 --nnodes 2:3"),
    Scenario("a wrong count beside a list", f"{IPS} --nnodes 5"),
    Scenario("an unknown flag beside a master", f"{MASTER} --node_rank=0"),
    Scenario("one rank for all, sorted by address", f"{MASTER} --rank 0 --sort_ip true"),
    Scenario("fully qualified names", IPS, set_up=full_names),
    Scenario(
        "first of the list is 127.0.1.1", IPS, set_up=own_name("127.0.1.1", "n0"), env={"GLOO_SOCKET_IFNAME": "eth0"}
    ),
    Scenario("one follower is 127.0.1.1", MASTER, set_up=own_name("127.0.1.1", "n1")),
    Scenario("a follower has its peer's name", MASTER, set_up=named("n2", "n1")),
    Scenario("gloo on the second network", MASTER, env={"GLOO_SOCKET_IFNAME": "eth1"}),
    Scenario("NCCL's interface is missing, on CPUs", MASTER, env={"NCCL_SOCKET_IFNAME": "ib0"}),
    Scenario("master port held on a follower", MASTER, set_up=lambda lab: lab.listen("n1", 8090)),
    Scenario("start port held on a follower", IPS, set_up=lambda lab: lab.listen("n1", 6070)),
    Scenario("firewall on the highest address", MASTER, set_up=lambda lab: lab.firewall("n2", "22")),
    Scenario("low ports closed, but the master's", MASTER, set_up=lambda lab: lab.firewall("n0", "8090, 32768-65535")),
    Scenario("dead proxy in lower case", MASTER, env={"http_proxy": PROXY, "https_proxy": PROXY}),
    Scenario("dead proxy, master exempt", MASTER, env={"HTTP_PROXY": PROXY, "no_proxy": "localhost,10.88.0.1"}),
    Scenario("dead proxy, and a list", IPS, env={"ALL_PROXY": PROXY}),
    Scenario("a proxy that reaches the master", MASTER, set_up=working_proxy, env={"HTTP_PROXY": PROXY}),
    Scenario("leftovers of torchrun", IPS, env={"MASTER_ADDR": "10.88.0.9", "MASTER_PORT": "29500"}),
    Scenario(
        "visible devices, gloo asked for",
        f"{IPS} --gpus 5,4",
        env={"CUDA_VISIBLE_DEVICES": "4,5", "PADDLE_DISTRI_BACKEND": "gloo"},
    ),
    Scenario(
        "fixed worker ports",
        f"{MASTER} --log_dir new/deep/log",
        env={"FLAGS_FIXED_PORT": "7100", "PORT_RANGE": "7200:7300"},
    ),
    Scenario("etcd", f"{ETCD} --nnodes 3 --sort_ip 1", set_up=etcd, env=ETCD_ENV),
    Scenario(
        "etcd by name", "--master etcd://etcd0:2379 --nnodes 2:3", set_up=etcd, env=ETCD_ENV, fault_in_2="launch.etcd -"
    ),
    Scenario("one node, two workers", "--nproc_per_node 2", nodes=("n1",)),
    Scenario("two nodes", "--master 10.88.0.2:8090 --nnodes 2", nodes=("n0", "n1")),
    Scenario("each node's own word for the master", "--master {first}:8090 --nnodes 3"),
    Scenario("first of the list by name", "--ips n0,10.88.0.2,10.88.0.3"),
    Scenario("master port among the ephemeral", "--master 10.88.0.1:40000 --nnodes 3"),
    Scenario("ranks in reverse", MASTER + " --rank {reverse}"),
    Scenario("unequal workers under a master", MASTER + " --rank {i} --nproc_per_node {count}"),
    Scenario(
        "own address from POD_IP",
        IPS,
        set_up=own_name("127.0.1.1", "n1", "n2"),
        env={"POD_IP": "{ip}", "GLOO_SOCKET_IFNAME": "eth0"},
    ),
]

FAULTY = [
    Scenario("master is 127.0.1.1", MASTER, "launch.no_master n0", own_name("127.0.1.1", "n0")),
    Scenario("all are 127.0.1.1", MASTER, "launch.own_address -", own_name("127.0.1.1", "n0", "n1", "n2")),
    Scenario("master by name", "--master n0:8090 --nnodes 3", "launch.no_master -"),
    Scenario("master on the second network", "--master 10.88.1.2:8090 --nnodes 3", "launch.no_master n1"),
    Scenario("master is no node", "--master 10.88.0.9:8090 --nnodes 3", "launch.no_master -"),
    Scenario("master is 127.0.0.1", "--master 127.0.0.1:8090 --nnodes 3", "launch.many_masters -"),
    Scenario("master without a port", "--master 10.88.0.1 --nnodes 3", "launch.refused -"),
    Scenario("master by IPv6", "--master [fd00::2]:8090 --nnodes 3", "launch.refused -", add_ipv6),
    Scenario("count without a master", "--nnodes 3", "launch.many_masters -"),
    Scenario("master without a count", "--master 10.88.0.1:8090", "launch.node_count -"),
    Scenario("one node too few", "--master 10.88.0.1:8090 --nnodes 4", "launch.node_count -"),
    Scenario("leftover count", MASTER, "launch.node_count -", env={"PADDLE_NNODES": "1"}),
    Scenario(
        "leftover endpoints",
        IPS,
        "launch.node_count -",
        env={"PADDLE_TRAINER_ENDPOINTS": "10.88.0.1:6070,10.88.0.2:6070,10.88.0.3:6070,10.88.0.4:6070"},
    ),
    Scenario("one rank for all", f"{MASTER} --rank 0", "launch.rank_clash -"),
    Scenario("leftover trainer id", MASTER, "launch.rank_clash -", env={"PADDLE_TRAINER_ID": "1"}),
    Scenario("last of the list is 127.0.1.1", IPS, "launch.not_in_list n2", own_name("127.0.1.1", "n2")),
    Scenario("list of names", "--ips n0,n1,n2", "launch.not_in_list -"),
    Scenario("list with spaces", "--ips '10.88.0.1, 10.88.0.2, 10.88.0.3'", "launch.not_in_list -"),
    Scenario("list with a stranger", f"{IPS},10.88.0.9", "launch.node_count -"),
    Scenario("list with 127.0.0.1", "--ips 127.0.0.1,10.88.0.2,10.88.0.3", "launch.refused -"),
    Scenario("a listed node has its peer's name", IPS, "launch.not_in_list n2", named("n2", "n1")),
    Scenario("two followers are 127.0.1.1", MASTER, "launch.own_address n1,n2", own_name("127.0.1.1", "n1", "n2")),
    Scenario("own name unknown", MASTER, "launch.interface n1", own_name(None, "n1")),
    Scenario("names on docker0", MASTER, "launch.own_address n1,n2", names_on_docker),
    Scenario("gloo's interface is missing", MASTER, "launch.interface -", env={"GLOO_SOCKET_IFNAME": "bond0"}),
    Scenario("two interfaces for gloo", IPS, "launch.interface -", env={"GLOO_SOCKET_IFNAME": "eth0,eth1"}),
    Scenario("master port held", MASTER, "launch.port_taken n0", lambda lab: lab.listen("n0", 8090)),
    Scenario("start port held", IPS, "launch.port_taken n0", lambda lab: lab.listen("n0", 6070)),
    Scenario("only the master port open", MASTER, "launch.blocked n0", lambda lab: lab.firewall("n0", "8090")),
    Scenario("firewall on the middle address", IPS, "launch.blocked n1", lambda lab: lab.firewall("n1", "6070")),
    Scenario("dead proxy", MASTER, "launch.proxy -", env={"HTTP_PROXY": PROXY}),
    Scenario(
        "dead proxy, subnet exempt", MASTER, "launch.proxy -", env={"all_proxy": PROXY, "NO_PROXY": "10.88.0.0/16"}
    ),
    Scenario(
        "SOCKS proxy, master exempt",
        MASTER,
        "launch.proxy -",
        env={"all_proxy": "socks5://10.88.0.254:1080", "no_proxy": "10.88.0.1"},
    ),
    Scenario(
        "devices by position",
        f"{MASTER} --gpus 0,1",
        "launch.devices -",
        env={"CUDA_VISIBLE_DEVICES": "4,5", "PADDLE_DISTRI_BACKEND": "gloo"},
    ),
    Scenario("devices without a GPU", f"{IPS} --gpus 0", "launch.devices -"),
    Scenario(
        "more workers than devices",
        f"{IPS} --nproc_per_node 2",
        "launch.devices -",
        env={"CUDA_VISIBLE_DEVICES": "0", "PADDLE_DISTRI_BACKEND": "gloo"},
    ),
    Scenario("empty CUDA_VISIBLE_DEVICES", MASTER, "launch.backend -", env={"CUDA_VISIBLE_DEVICES": ""}),
    Scenario(
        "script missing on one node",
        MASTER,
        "launch.missing_file n1",
        lambda lab: (lab.job_of("n1") / "train.py").unlink(),
    ),
    Scenario(
        "log folder is a file on one node", IPS, "launch.log_folder n2", lambda lab: (lab.job_of("n2") / "log").touch()
    ),
    Scenario("misspelt flag beside a list", f"{IPS} --gpu_ids=0", "launch.old_launcher -"),
    Scenario("torchrun's flag with a value", f"{MASTER} --node_rank 0", "launch.unknown_flag -"),
    Scenario("script's flag abbreviates two", MASTER, "launch.refused -", script="train.py --log out"),
    Scenario("etcd is down", f"{ETCD} --nnodes 3", "launch.etcd -", env=ETCD_ENV),
    Scenario("unequal workers in a list", IPS + " --nproc_per_node {count}", "launch.unequal_workers n1"),
    Scenario(
        "one node with its old address",
        "--nproc_per_node 2",
        "launch.own_address n0",
        own_name("10.88.0.77", "n0"),
        nodes=("n0",),
    ),
    Scenario(
        "gloo on a dead network", MASTER, "launch.interface -", dead_second_network, {"GLOO_SOCKET_IFNAME": "eth1"}
    ),
    Scenario("one node's calls are dropped", MASTER, "launch.blocked n2", cut_off_caller),
    Scenario("IPv6 network in no_proxy", MASTER, "launch.proxy -", env={"no_proxy": "localhost,fd00::/8"}),
    Scenario("master is 127.0.1.1, and its port held", MASTER, "launch.port_taken n0", two_faults),
    Scenario(
        "NCCL asked of a CPU build",
        IPS,
        "launch.backend -",
        env={"CUDA_VISIBLE_DEVICES": "0", "PADDLE_DISTRI_BACKEND": "nccl"},
    ),
    Scenario("job ids differ", MASTER + " --job_id run{count}", "launch.lines_differ n1"),
    Scenario("rank 0 is 127.0.1.1", MASTER + " --rank {reverse}", "launch.own_address n2", own_name("127.0.1.1", "n2")),
]

SCENARIOS = HEALTHY + ODD + FAULTY
