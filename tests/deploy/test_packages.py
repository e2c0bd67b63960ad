"""The .deb and the .rpm, installed by their own tools, and `cmake --install`."""

import json
import re

from deploy.release import UNPACKED, VERSION, need, script, succeed
from deploy.scratch_machine import ScratchMachine
from lab.manual import ROOT
from lab.program import BUILD, MUSTER

AS_AGENT = "setpriv --reuid muster-agent --regid muster-agent --init-groups env HOME=/"
CHECK = "muster check --local 2 --format json"


def hide(folder):
    return f"mount -t tmpfs -o X-mount.mkdir none '{folder}'"


def build_package(kind, archive, machine):
    answer = script("make_packages.py", archive, "--only", kind, "--into", machine.given)
    assert answer.code == 0, answer.err
    (package,) = machine.given.iterdir()
    return package


def assert_ready(output):
    record = json.loads(output)
    assert record["verdict"] == "READY"
    assert "PASS" in [result["status"] for result in record["results"] if result["check"] == "mpi.allreduce"]


def assert_works(machine):
    assert_ready(machine.succeed(f"{hide(BUILD)} && {hide(ROOT)} && {AS_AGENT} {CHECK}"))
    assert "--expect-gpus" in machine.succeed("zcat /usr/share/man/man1/muster.1.gz").replace("\\", "")
    assert machine.succeed("bash -c '. /usr/share/bash-completion/completions/muster; complete -p muster'")
    assert machine.succeed("cat /usr/share/doc/muster/docs/install.md /usr/share/doc/muster/deploy/helm/*/Chart.yaml")
    assert machine.run("systemctl is-enabled muster-agent").out == "disabled\n"


def assert_settings_outlive(machine, upgrade, removal):
    machine.succeed(f"echo '# ours' >> /etc/muster/muster.yaml && systemctl enable muster-agent && {upgrade}")
    assert machine.succeed("tail -1 /etc/muster/muster.yaml; systemctl is-enabled muster-agent") == "# ours\nenabled\n"
    machine.succeed(removal)
    places = "/usr/bin /usr/lib /usr/libexec /usr/share /etc/systemd/system/multi-user.target.wants"
    assert machine.succeed(f"find {places} -maxdepth 1 -name 'muster*'") == ""
    assert machine.succeed("tail -1 /etc/muster/muster.yaml*") == "# ours\n"


def test_the_deb_installs_checks_upgrades_and_goes(archive, tmp_path):
    for program in ("dpkg-deb", "systemctl"):
        need(program)
    machine = ScratchMachine(tmp_path)
    package = build_package("deb", archive, machine)
    floor = script("glibc_floor.py", UNPACKED).out.strip()
    assert succeed("dpkg-deb", "--field", package, "Depends") == f"libc6 (>= {floor})\n"
    # Without the triggers, which would index all of this machine's manual pages.
    install = f"dpkg --no-triggers --path-include='*' --install /mnt/{package.name}"
    machine.succeed(install)
    assert_works(machine)
    assert machine.succeed("head -1 /usr/share/zsh/vendor-completions/_muster") == "#compdef muster\n"
    assert_settings_outlive(machine, install, "dpkg --no-triggers --remove muster")


def test_the_rpm_installs_checks_upgrades_and_goes(archive, tmp_path):
    for program in ("rpmbuild", "systemctl"):
        need(program)
    machine = ScratchMachine(tmp_path)
    package = build_package("rpm", archive, machine)
    floor = script("glibc_floor.py", UNPACKED).out.strip()
    needs = set(succeed("rpm", "-qp", "--requires", package).splitlines())
    assert {need for need in needs if not re.match(r"(rpmlib|config)\(", need)} == {"/bin/sh", f"glibc >= {floor}"}
    assert ".so" not in succeed("rpm", "-qp", "--provides", package)
    # Where rpm does not own the system, it knows of no glibc.
    machine.succeed(f"rpm --nodeps --install /mnt/{package.name} && rpm --nodeps --verify muster")
    assert_works(machine)
    assert_settings_outlive(machine, f"rpm --nodeps --upgrade --replacepkgs /mnt/{package.name}", "rpm --erase muster")


def test_a_file_that_is_no_archive_is_refused(tmp_path):
    answer = script("make_packages.py", ROOT / "README.md", "--into", tmp_path)
    assert (answer.code, "is not a muster-VERSION" in answer.err, list(tmp_path.iterdir())) == (1, True, [])


def test_an_install_from_source_checks_without_its_build(tmp_path):
    machine = ScratchMachine(tmp_path)
    succeed(need("cmake"), "--install", BUILD, "--prefix", machine.given, "--strip")
    assert_ready(machine.succeed(f"{hide(BUILD)} && /mnt/bin/{CHECK}"))


def test_every_file_has_the_programs_version():
    assert succeed(MUSTER, "--version") == f"muster {VERSION}\n"
    files = [ROOT / "deploy/helm/muster/Chart.yaml", *(ROOT / "deploy/kubernetes").glob("*.yaml")]
    text = "".join(file.read_text() for file in files)
    versions = re.findall(r"(?:^version: |^appVersion: |image: muster:)(\S+)", text, re.MULTILINE)
    assert set(versions) == {VERSION}
