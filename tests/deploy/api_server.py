"""A real etcd and kube-apiserver, on the head of a lab. There is no kubelet, and no controller."""

from __future__ import annotations

import json
import secrets
import subprocess
from pathlib import Path

from deploy.release import need, succeed
from lab.cluster import HEAD, Cluster
from lab.manual import ROOT
from lab.program import Answer, Json, clean_environment, wait_until

PORT = 6443


class ApiServer:
    def __init__(self, cluster: Cluster) -> None:
        tools = {name: need(name) for name in ("etcd", "kube-apiserver", "kubectl", "helm", "openssl")}
        self.cluster, self.address = cluster, cluster.address(HEAD)
        self.folder = folder = cluster.folder / "kubernetes"
        folder.mkdir()
        self.certificate, key, token = folder / "api.crt", folder / "api.key", secrets.token_hex()
        subject = ["-subj", "/CN=api", "-addext", f"subjectAltName=IP:{self.address}"]
        succeed(tools["openssl"], "req", "-x509", "-nodes", *subject, "-keyout", key, "-out", self.certificate)
        (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        self._write_kubeconfig(token)
        path = f"{Path(tools['kubectl']).parent}:{clean_environment()['PATH']}"
        self._variables = {"KUBECONFIG": f"{folder}/config", "HOME": str(folder), "PATH": path, "no_proxy": "*"}

        cluster.start(HEAD, [tools["etcd"], f"--data-dir={folder}/etcd", "--unsafe-no-fsync"])
        flags = {
            "etcd-servers": "http://127.0.0.1:2379",
            "advertise-address": self.address,
            "secure-port": PORT,
            "service-cluster-ip-range": "10.96.0.0/24",
            "tls-cert-file": self.certificate,
            "tls-private-key-file": key,
            "service-account-issuer": "test",
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "token-auth-file": folder / "tokens",
            "authorization-mode": "RBAC",
            "allow-privileged": "true",
            "disable-admission-plugins": "ServiceAccount",  # it waits for a controller's accounts
        }
        cluster.start(HEAD, [tools["kube-apiserver"], *(f"--{name}={value}" for name, value in flags.items())])
        wait_until(lambda: "Serving securely" in cluster.log(HEAD), "the API server listens", 200)
        wait_until(lambda: self.run("kubectl get --raw /readyz").code == 0, "the API server is ready", 60)

    def run(self, line: str, given: str = "", folder: Path = ROOT) -> Answer:
        """A line of an administrator's shell."""
        command = self.cluster.inside(HEAD, ["bash", "-ec", line])
        variables = clean_environment(self._variables)
        done = subprocess.run(
            command, input=given, env=variables, cwd=folder, text=True, capture_output=True, timeout=120
        )
        return Answer(done.returncode, done.stdout, done.stderr, 0)

    def succeed(self, line: str, given: str = "", folder: Path = ROOT) -> str:
        answer = self.run(line, given, folder)
        assert answer.code == 0, answer.err
        return answer.out

    def get(self, what: str) -> Json:
        return dict(json.loads(self.succeed(f"kubectl get --output json {what}")))

    def create_pod(self, name: str, spec: Json, flags: str = "") -> Answer:
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
        return self.run(f"kubectl create --validate=strict --output json --filename - {flags}", json.dumps(pod))

    def _write_kubeconfig(self, token: str) -> None:
        server = {"server": f"https://{self.address}:{PORT}", "certificate-authority": str(self.certificate)}
        config = {
            "clusters": [{"name": "lab", "cluster": server}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin"}}],
            "current-context": "lab",
        }
        (self.folder / "config").write_text(json.dumps(config))
        (self.folder / "config").chmod(0o600)
