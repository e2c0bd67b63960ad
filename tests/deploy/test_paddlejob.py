"""deploy/kubernetes/paddlejob.yaml, with its containers run on lab nodes."""

import pytest
from deploy.pod import Pod
from lab.manual import ROOT
from run.job_nodes import answers, outcomes

yaml = pytest.importorskip("yaml")

JOB = yaml.safe_load((ROOT / "deploy/kubernetes/paddlejob.yaml").read_text())
SPEC = JOB["spec"]["paddleReplicaSpecs"]["Worker"]["template"]["spec"]
SECRETS = {"secret muster-meeting": {"data": {"secret": "c2l4dGVlbiBieXRlcyBvciBtb3Jl"}}}


def start_job(cluster, replicas, name_of_node=None, **more):
    """With the variables of Kubeflow's operator, which gives worker 0 its own address and the others its name."""
    (container,) = SPEC["containers"]
    port = next(port["containerPort"] for port in container["ports"] if port["name"] == "master")
    image = cluster.folder / "image"
    image.mkdir(exist_ok=True)
    (image / "python").write_text('#!/bin/sh\necho "job: $*"\n')
    (image / "python").chmod(0o755)
    with (cluster.folder / "hosts").open("a") as hosts:
        hosts.writelines(f"{cluster.address(node)} train-worker-{index}\n" for index, node in enumerate(cluster.nodes))
    typed = []
    for index, node in enumerate(cluster.nodes):
        master = "train-worker-0" if index else cluster.address(node)
        env = {"PADDLE_JOB_ID": "train", "PADDLE_NNODES": str(replicas), "PADDLE_MASTER": f"{master}:{port}"}
        env |= {
            "PATH": "/image:/usr/bin",
            "MUSTER_FORMAT": "json",
            "MUSTER_ONLY": "net.reachability,mpi,launch",
            **more,
        }
        pod = Pod(cluster, node, f"train-worker-{index}", SPEC, SECRETS.__getitem__)
        pod.initialise()
        moved = [{"name": "MUSTER_NAME", "value": name_of_node[node]}] if name_of_node else []
        typed.append((pod, container | {"env": container["env"] + moved}, env))
    files = {"/image": image, "/train.py": image / "python"}
    given = answers([pod.start(container, env, files) for pod, container, env in typed])
    codes = outcomes(given)
    for answer in given:
        answer.out = answer.out.partition("job: ")[0]
    return codes, given[0]


def names(answer):
    return [node["name"] for node in answer.record["nodes"]]


def test_healthy_pods_start_the_job(lab, archive):
    codes, answer = start_job(lab(2, mbit=None), replicas=2)
    assert (codes, answer.record["verdict"], names(answer)) == (["0 ran"] * 2, "READY", ["gpu-n0", "gpu-n1"]), answer
    assert [result["status"] for result in answer.results("mpi.allreduce")] == ["PASS"]


def test_a_fault_stops_every_pod_and_blames_the_node(lab, archive):
    cluster = lab(3, mbit=None)
    cluster.drop("n2", "tcp flags & (syn | ack) == syn")
    codes, answer = start_job(cluster, replicas=3, MUSTER_ONLY="net.reachability")
    assert codes == ["125 stopped"] * 3
    assert [(finding["severity"], finding["nodes"]) for finding in answer.record["findings"]] == [("FAIL", ["gpu-n2"])]


def test_pods_that_share_a_node_or_never_come_are_named(lab, archive):
    placed = {"n0": "gpu-1", "n1": "gpu-1", "n2": "gpu-1-2"}
    options = {"MUSTER_ONLY": "net.reachability", "MUSTER_JOIN_TIMEOUT": "8"}
    _, answer = start_job(lab(3, mbit=None), replicas=4, name_of_node=placed, **options)
    assert sorted(names(answer)) == ["gpu-1-2", "gpu-1/train-worker-0", "gpu-1/train-worker-1", "train-worker-3"]
    assert answer.findings == ["ERROR agent.never_joined train-worker-3 FIX"]
