"""Runs a pod's containers on a lab node, with the arguments, variables, volumes and user that a kubelet would give.

Every image is played by this machine's /usr, with the unpacked archive where the Dockerfile puts it.
"""

from __future__ import annotations

import base64
import json
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from deploy.release import UNPACKED, need
from lab.cluster import Cluster
from lab.manual import ROOT
from lab.program import Json
from run.job_nodes import Typed

DOCKERFILE = dict(re.findall(r"^([A-Z]+) (.*)", (ROOT / "deploy/container/Dockerfile").read_text(), re.MULTILINE))


def node_name(node: str) -> str:
    """Not its host name, so that a test can tell which of the two was used."""
    return f"gpu-{node}"


class Pod:
    def __init__(self, cluster: Cluster, node: str, name: str, spec: Json, lookup: Callable[[str], Json]) -> None:
        """`lookup` gives an object such as "secret NAME"."""
        self._cluster, self._node, self._spec, self._lookup = cluster, node, spec, lookup
        self._host_name = node if spec.get("hostNetwork") else name
        self._folder = Path(tempfile.mkdtemp(dir=cluster.folder))
        self._volumes = {volume["name"]: self._make_volume(volume) for volume in spec["volumes"]}

    def start(self, container: Json, env: Mapping[str, str] = {}, files: Mapping[str, Path] = {}) -> Typed:
        """`env` and `files` are what an operator or the kubelet adds."""
        variables = {"PATH": "/usr/bin:/bin", "HOME": "/tmp", **env}
        variables |= {entry["name"]: self._value_of(entry) for entry in container.get("env", [])}
        words = container.get("command", json.loads(DOCKERFILE["ENTRYPOINT"])) + container.get("args", [])
        words = [re.sub(r"\$\((\w+)\)", lambda match: variables[match[1]], word) for word in words]
        settings = [f"{name}={value}" for name, value in variables.items()]
        command = [*self._sandbox(container, files), *self._become_user(container), "env", "-i", *settings, *words]
        return Typed(self._cluster.inside(self._node, command), {}, self._folder)

    def initialise(self) -> None:
        for container in self._spec["initContainers"]:
            answer = self.start(container).answer()
            assert answer.code == 0, answer.err

    def _value_of(self, entry: Json) -> str:
        fields = {"spec.nodeName": node_name(self._node), "status.hostIP": self._cluster.address(self._node)}
        return str(entry["value"]) if "value" in entry else fields[entry["valueFrom"]["fieldRef"]["fieldPath"]]

    def _make_volume(self, volume: Json) -> Path:
        folder = self._folder / volume["name"]
        folder.mkdir()
        folder.chmod(0o777)
        contents: dict[str, bytes] = {}
        if source := volume.get("secret"):
            data = self._lookup(f"secret {source['secretName']}")["data"]
            contents = {name: base64.b64decode(text) for name, text in data.items()}
        elif source := volume.get("configMap"):
            data = self._lookup(f"configmap {source['name']}")["data"]
            contents = {name: text.encode() for name, text in data.items()}
        for name, content in contents.items():
            (folder / name).write_bytes(content)
            (folder / name).chmod((source or {}).get("defaultMode", 0o644))
            shutil.chown(folder / name, 0, self._shared_group())
        return folder

    def _shared_group(self) -> int:
        return int(self._spec.get("securityContext", {}).get("fsGroup", 0))

    def _sandbox(self, container: Json, files: Mapping[str, Path]) -> list[str]:
        words = [need("bwrap"), "--unshare-pid", "--unshare-uts", "--hostname", self._host_name, "--die-with-parent"]
        words += ["--proc", "/proc", "--dev", "/dev", "--chdir", container.get("workingDir", "/")]
        read_only = {path: Path(path) for path in ("/usr", "/bin", "/lib", "/lib64", "/sys", "/etc/hosts")}
        read_only |= {path: Path(path) for path in ("/etc/passwd", "/etc/group", "/etc/host.conf", "/etc/ld.so.cache")}
        if container["image"].startswith("muster:"):
            read_only[DOCKERFILE["COPY"].split()[1]] = UNPACKED
        mounts = [("--ro-bind-try", source, path) for path, source in (read_only | dict(files)).items()]
        for mount in container.get("volumeMounts", []):
            kind = "--ro-bind" if mount.get("readOnly") else "--bind"
            mounts.append((kind, self._volumes[mount["name"]], mount["mountPath"]))
        sealed = container.get("securityContext", {}).get("readOnlyRootFilesystem")
        words += [] if sealed else ["--perms", "1777", "--dir", "/tmp"]
        for kind, source, path in mounts:
            words += ["--dir", str(Path(path).parent), kind, str(source), path]
        return [*words, "--remount-ro", "/"] if sealed else words

    def _become_user(self, container: Json) -> list[str]:
        images_user = DOCKERFILE["USER"].split(":")[0] if container["image"].startswith("muster:") else 0
        user = container.get("securityContext", {}).get("runAsUser", images_user)
        return ["setpriv", f"--reuid={user}", f"--regid={user}", f"--groups={self._shared_group()}", "--no-new-privs"]
