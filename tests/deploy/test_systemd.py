"""The units, set up by the manual's own commands on a scratch copy of this machine. No systemd runs there."""

import json
import re
import shutil

import pytest
from deploy.release import need, shell_blocks
from deploy.scratch_machine import ScratchMachine
from lab.manual import ROOT

UNITS = ROOT / "deploy/systemd"


def settings_of(unit):
    return dict(re.findall(r"^(\w+)=(.*)", (UNITS / unit).read_text(), re.MULTILINE))


def as_service(unit):
    settings = settings_of(unit)
    user, state = settings["User"], settings.get("StateDirectory")
    prepare = f"install -d -o {user} /var/lib/{state}; " if state else ""
    return f"{prepare}setpriv --reuid {user} --regid {user} --init-groups --no-new-privs {settings['ExecStart']}"


@pytest.fixture
def machine(archive, tmp_path):
    need("systemd-analyze")
    machine = ScratchMachine(tmp_path)
    shutil.copy(archive, machine.given)
    on_nodes, on_coordinator, unpack = shell_blocks("systemd.md")
    machine.succeed("set -e; cd /mnt\n" + unpack.replace("systemctl daemon-reload", ""))
    machine.succeed("set -e; muster certs tls\n" + (on_nodes + on_coordinator).replace("--now", ""))
    return machine


def test_systemd_analyze_accepts_the_units(machine):
    units = sorted(unit.name for unit in UNITS.glob("muster-*"))
    assert len(units) == 5
    verify = f"systemd-analyze verify --man=no {' '.join(units)}"
    answer = machine.run(verify)
    # A misspelt setting is only a warning.
    assert (answer.code, [line for line in answer.err.splitlines() if "muster" in line]) == (0, [])
    typo = machine.run(
        f"sed -i s/NoNewPrivileges/NoNewPrivs/ /usr/local/lib/systemd/system/muster-agent.service; {verify}"
    )
    assert "muster-agent.service" in typo.err


def test_each_units_command_works_as_its_user_with_the_shipped_settings(machine):
    # Three ports: the agent, the API and the page.
    services = f"""
        sed -i 's/# hosts: .*/hosts: 127.0.0.1/' /etc/muster/muster.yaml
        {as_service("muster-agent.service")} &
        {as_service("muster-serve.service")} &
        timeout 40 sh -c 'until [ $(ss -Hltn | wc -l) = 3 ]; do sleep 0.1; done'
        muster check --server 127.0.0.1 --tls-dir tls/coordinator --only env --format json"""
    assert json.loads(machine.succeed(services))["verdict"] == "READY"
    assert machine.succeed("stat -c %U /var/lib/muster/history.db") == "muster\n"
    metrics = machine.succeed(f"{as_service('muster-textfile.service')}; cat /var/lib/muster-textfile/muster.prom")
    assert re.search(r"^muster_\w+.* \d", metrics, re.MULTILINE)


def test_no_unit_on_a_node_has_a_setting_that_would_blind_it():
    table = (ROOT / "docs/systemd.md").read_text().partition("| Setting | Would |")[2]
    harmful = {name for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE) for name in re.findall(r"\w+", cell)}
    assert {"PrivateDevices", "ProtectClock"} <= harmful
    for unit in ("muster-agent.service", "muster-textfile.service"):
        assert harmful.isdisjoint(settings_of(unit))
