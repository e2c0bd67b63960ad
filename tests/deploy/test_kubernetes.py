"""The manual's commands against a real API server, and then the pods' own commands on lab nodes.

It is one test, since the server takes long to start.
"""

import json
import sys
from pathlib import Path

import pytest
from deploy.api_server import PORT, ApiServer
from deploy.pod import Pod, node_name
from deploy.release import shell_blocks
from lab.cluster import HEAD
from lab.manual import ROOT
from lab.program import MUSTER, wait_until

yaml = pytest.importorskip("yaml")

ACCOUNT = "system:serviceaccount:muster:muster"
# What node-problem-detector's own manifest has, as far as the patch meets it.
DETECTOR = """
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: node-problem-detector, namespace: kube-system}
spec:
  selector: {matchLabels: {app: detector}}
  template:
    metadata: {labels: {app: detector}}
    spec:
      containers: [{name: node-problem-detector, image: detector, command: [/node-problem-detector]}]
"""
RUNTIME = "apiVersion: node.k8s.io/v1\nkind: RuntimeClass\nmetadata: {name: nvidia}\nhandler: nvidia\n"


def follow_the_manual(api):
    (api.folder / "deploy").symlink_to(ROOT / "deploy")
    for installed in (DETECTOR, RUNTIME):
        api.succeed("kubectl create --filename -", installed)
    lines = "".join(shell_blocks("kubernetes.md"))
    api.succeed(f"IMAGE=muster; PATH={Path(MUSTER).parent}:$PATH\n{lines}", folder=api.folder)


def pod_spec(api, workload, namespace="muster"):
    spec = api.get(f"--namespace {namespace} {workload}")["spec"]
    claims = [{"name": claim["metadata"]["name"], "emptyDir": {}} for claim in spec.get("volumeClaimTemplates", [])]
    return spec["template"]["spec"] | {"volumes": spec["template"]["spec"]["volumes"] + claims}


def assert_least_privilege(api):
    def rights(user):
        return {
            " ".join(line.split())
            for line in api.succeed(f"kubectl auth can-i --list -n muster --as {user}").splitlines()
        }

    anyones = rights("system:serviceaccount:default:other")
    assert rights(ACCOUNT) - anyones == {"pods [] [] [list]"}
    assert rights("system:serviceaccount:muster:default") == anyones

    api.succeed("kubectl create ns strict; kubectl label ns strict pod-security.kubernetes.io/enforce=restricted")
    trial = "--namespace strict --dry-run=server"
    assert api.create_pod("coordinator", pod_spec(api, "statefulset muster"), trial).code == 0
    refusal = api.create_pod("agent", pod_spec(api, "daemonset muster-agent"), trial).err
    assert refusal.strip().endswith('(container "agent" uses hostPort 7341)') and "hostNetwork=true" in refusal


def assert_other_values_are_accepted(api):
    files = {"ca": "ca.crt", "cert": "tls.crt", "key": "tls.key"}
    tls = [f"tls.{role}.{key}=tls/{role}/{file}" for role in ("agent", "server") for key, file in files.items()]
    for access in ("rdma", "privileged"):
        values = f"image.repository=muster,agent.access={access},agent.runtimeClassName=nvidia,coordinator.policy=a: b"
        chart = f"helm template {'x' * 53} deploy/helm/muster -n muster --set '{values}' --set-file {','.join(tls)}"
        made = api.succeed(f"{chart} | kubectl create --dry-run=server --validate=strict -f -", folder=api.folder)
        assert made.count("secret/") == 2
    job = yaml.safe_load((ROOT / "deploy/kubernetes/paddlejob.yaml").read_text())
    answer = api.create_pod("job", job["spec"]["paddleReplicaSpecs"]["Worker"]["template"]["spec"], "--dry-run=server")
    assert answer.code == 0, answer.err


def make_pod(api, node, workload, namespace="muster"):
    spec = pod_spec(api, workload, namespace)
    pod = Pod(api.cluster, node, "pod", spec, lambda what: api.get(f"--namespace {namespace} {what}"))
    return pod, spec["containers"][0]


def publish_services(api):
    """As the cluster's DNS would."""
    for name, workload, nodes in [("muster-agent", "daemonset", api.cluster.nodes), ("muster", "statefulset", [HEAD])]:
        service = api.get(f"--namespace muster service {name}")["spec"]
        labels = api.get(f"--namespace muster {workload} {name}")["spec"]["template"]["metadata"]["labels"]
        assert service["selector"].items() <= labels.items()
        assert (service["clusterIP"] == "None") == (workload == "daemonset")
        with (api.cluster.folder / "hosts").open("a") as hosts:
            hosts.writelines(f"{api.cluster.address(node)} {name}.muster.svc\n" for node in nodes)


def start_coordinator(api):
    account = api.folder / "account"
    account.mkdir()
    (account / "token").write_text(api.succeed("kubectl --namespace muster create token muster"))
    (account / "ca.crt").write_text(api.certificate.read_text())
    pod, container = make_pod(api, HEAD, "statefulset muster")
    env = {"KUBERNETES_SERVICE_HOST": api.address, "KUBERNETES_SERVICE_PORT": str(PORT)}
    pod.start(container, env, {"/var/run/secrets/kubernetes.io/serviceaccount": account}).await_saying("muster serve: ")
    probe = container["readinessProbe"]["httpGet"]
    port = next(port["containerPort"] for port in container["ports"] if port["name"] == probe["port"])
    ask = f"import urllib.request as r; r.urlopen('http://{api.address}:{port}{probe['path']}')"
    wait_until(lambda: api.run(f'{sys.executable} -c "{ask}"').code == 0, "the coordinator is ready", 60)


def detectors_plugin(api, node):
    pod, container = make_pod(api, node, "daemonset node-problem-detector", "kube-system")
    pod.initialise()
    monitor = pod.start(container | {"command": ["cat", container["args"][0].partition("=")[2]], "args": []}).answer()
    (rule,) = json.loads(monitor.out)["rules"]
    return lambda: pod.start(container | {"command": [rule["path"]], "args": rule["args"]}).answer()


def test_the_chart_installs_and_checks_the_idle_nodes(lab, archive):
    cluster = lab(3, mbit=None)
    api = ApiServer(cluster)
    follow_the_manual(api)
    assert_least_privilege(api)
    assert_other_values_are_accepted(api)

    quick = {"only": "net.reachability", "every": "2s", "roll-call": "1s"}
    values = json.dumps({"coordinator": {"settings": quick, "policy": "waivers: []"}})
    api.succeed("helm upgrade muster deploy/helm/muster --namespace muster --reuse-values --values -", values)
    job = {"name": "job", "image": "job", "resources": {"limits": {"nvidia.com/gpu": 8}}}
    assert api.create_pod("job", {"nodeName": node_name("n2"), "containers": [job]}).code == 0
    publish_services(api)
    for node in cluster.nodes:
        pod, container = make_pod(api, node, "daemonset muster-agent")
        pod.start(container).await_saying(f"{node_name(node)} listens on {cluster.address(node)}:7341, with mutual TLS")
    start_coordinator(api)

    on_idle_node, on_busy_node = detectors_plugin(api, "n0"), detectors_plugin(api, "n2")
    wait_until(lambda: on_idle_node().code == 0, "the idle node has a verdict", 60)
    assert on_busy_node().code == 2
    cluster.drop("n2", "tcp dport != 7341 tcp flags & (syn | ack) == syn")
    api.succeed("kubectl delete pod job --force")
    wait_until(lambda: on_busy_node().code == 1, "the freed node's fault is found", 90)
    assert on_idle_node().code == 0
