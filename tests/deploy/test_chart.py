"""The Helm chart as helm renders it."""

import pytest
from deploy.release import need
from lab.manual import ROOT
from lab.program import run

yaml = pytest.importorskip("yaml")

CHART = ROOT / "deploy/helm/muster"
LEAST = "image.repository=muster,tls.agent.existingSecret=a,tls.server.existingSecret=s"


def helm(*words, values=LEAST):
    return run([need("helm"), *words, str(CHART), "--set", values], {"KUBECONFIG": "/dev/null"})


def rendered(values):
    answer = helm("template", "muster", values=f"{LEAST},{values}")
    assert answer.code == 0, answer.err
    return {item["kind"]: item for item in yaml.safe_load_all(answer.out) if item}


def test_it_passes_lint_and_its_values_are_documented():
    assert helm("lint", "--strict").code == 0
    manual = (ROOT / "docs/kubernetes.md").read_text()
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    assert [key for part in values.values() for key in part if key not in manual] == []


def test_a_wrong_value_is_refused_with_its_cause():
    for values, cause in [
        ("image.repository=", "set image.repository"),
        ("tls.agent.existingSecret=", "tls.agent.ca, .cert and .key"),
        ("tls.server.existingSecret=,tls.server.key=k", "tls.server.ca, .cert and .key"),
        (r"agent.resources.limits.nvidia\.com/gpu=1", "which no job could then have"),
        (r"agent.resources.requests.nvidia\.com/mig-1g\.10gb=1", "which no job could then have"),
        ("agent.access=root", "access"),
        ("agent.nodeselector.a=b", "nodeselector"),
        ("coordinator.settings.insecure=true", "is for the chart to set"),
    ]:
        answer = helm("template", "muster", values=f"{LEAST},{values}")
        assert (answer.code, cause in answer.err) == (1, True), answer.err


def test_an_agent_sees_the_gpus_and_holds_none():
    pod = rendered(r"agent.access=rdma,agent.resources.limits.rdma/shared=1")["DaemonSet"]["spec"]["template"]["spec"]
    (agent,) = pod["containers"]
    assert {"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"} in agent["env"]
    assert {"name": "MUSTER_SEES_ALL_GPUS", "value": "1"} in agent["env"]
    assert {name for amounts in agent["resources"].values() for name in amounts} == {"cpu", "memory", "rdma/shared"}
    assert agent["securityContext"]["capabilities"] == {"drop": ["ALL"], "add": ["IPC_LOCK"]}
    assert pod["automountServiceAccountToken"] is False


def test_what_is_not_needed_is_not_granted():
    answer = rendered("coordinator.settings.scheduler=none,coordinator.httpFrom=null")
    assert {"ClusterRole", "ClusterRoleBinding", "Secret"}.isdisjoint(answer)
    assert answer["StatefulSet"]["spec"]["template"]["spec"]["automountServiceAccountToken"] is False
    assert answer["NetworkPolicy"]["spec"]["ingress"] == [{"ports": [{"port": 7340}]}]
