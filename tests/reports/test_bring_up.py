"""The guide to bringing up a cluster, typed as it stands on nodes of the lab."""

import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from lab.cluster import HEAD
from lab.manual import ROOT
from lab.program import MUSTER, run, wait_until
from run.ssh_nodes import SSHD, SshNodes, built_archive

# The lab has other names, no GPU, and no night to spare.
FOR_THE_LAB = {"gpu[01-16]": "n[0-1]", "gpu01": "n0", "gpus 8": "gpus 0", "gpus: 8": "gpus: 0", "8h": "1s"}


def blocks_of_guide():
    guide = (ROOT / "docs/guide-bring-up.md").read_text()
    for written, typed in FOR_THE_LAB.items():
        assert written in guide
        guide = guide.replace(written, typed)
    return re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)


def test_the_guide_leads_from_bare_nodes_to_reports_and_agents(lab):
    if not (SSHD and shutil.which("ssh")):
        pytest.skip("OpenSSH is not installed")
    built_archive()
    cluster = lab(2, mbit=None)
    folder = cluster.folder
    nodes = SshNodes(cluster)
    for node in cluster.nodes:
        nodes.serve(node)
    start = f'cd "{folder}"; PATH={Path(MUSTER).parent}:$PATH\n'
    # No rate is judged, since the guide's --fail-on warn would make a busy machine fail.
    settings = {"MUSTER_SSH_COMMAND": f"ssh -F {folder}/ssh_config", "MUSTER_ONLY": "env.consistency,net.reachability"}

    def type_on_head(*blocks):
        answer = run(cluster.inside(HEAD, ["bash", "-ec", start + "".join(blocks)]), settings, timeout=240)
        assert answer.code == 0, answer.out + answer.err
        return answer.out

    *over_ssh, on_each_node, with_agents = blocks_of_guide()
    assert type_on_head(*over_ssh).count("Ready hosts: n[0-1]") == 3
    inputs = json.loads((folder / "soak.json").read_text())["inputs"]
    assert (inputs["level"], inputs["fail_on_warn"]) == ("SOAK", True) and inputs["policy"]["standard"]["traits"]
    assert "<h1>Ready</h1>" in (folder / "soak.html").read_text()
    assert ElementTree.parse(folder / "acceptance.xml").find(".//testcase[@name='n1']") is not None

    for node in cluster.nodes:
        cluster.start(node, ["bash", "-ec", start + on_each_node])
    wait_until(lambda: all("listens on" in cluster.log(node) for node in cluster.nodes), "the agents listen")
    exports = over_ssh[0].splitlines(keepends=True)[0]
    assert "Ready hosts: n[0-1]" in type_on_head(exports, with_agents)

    by_address = type_on_head("muster check --hosts '10.88.0.[1-2]' --tls-dir tls/coordinator")
    assert "Ready hosts: 10.88.0.[1-2]" in by_address
