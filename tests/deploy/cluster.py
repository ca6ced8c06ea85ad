"""Kubernetes' real control plane on loopback: etcd, the API server, its controllers and the
scheduler. It has no kubelet: kubelet.py stands in for that."""

import json
import os
import secrets
import socket
import subprocess

import certificates
import tools
from programs import BIN, DEADLINE_S, ROOT, wait_for

NAMESPACE = "fleetbw"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Cluster:
    def __init__(self, runner):
        self.runner, self.port = runner, free_port()

    def boot(self):
        folder = self.runner.folder
        authority = certificates.make("cluster", ca=True)
        identity = certificates.make("api", authority, usages=[certificates.SERVER])
        self.tls = certificates.write(folder / "api-tls", identity, authority)
        token = secrets.token_hex(16)
        (folder / "users.csv").write_text(f"{token},admin,1,system:masters\n")
        self.config = folder / "kubeconfig"
        self.config.touch(0o600)
        self.config.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {
                "server": f"https://127.0.0.1:{self.port}",
                "certificate-authority": str(self.tls / "ca.pem")}}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {
                "cluster": "test", "user": "admin", "namespace": NAMESPACE}}]}))

        store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.start("etcd", "--data-dir=etcd", f"--listen-client-urls={store}",
                   f"--advertise-client-urls={store}", f"--listen-peer-urls={peer}",
                   f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}")
        self.api = self.start(
            "kube-apiserver", f"--etcd-servers={store}", "--bind-address=127.0.0.1",
            f"--secure-port={self.port}", "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.3.0.0/24",
            f"--tls-cert-file={self.tls}/cert.pem", f"--tls-private-key-file={self.tls}/key.pem",
            "--token-auth-file=users.csv", "--authorization-mode=RBAC", "--allow-privileged",
            "--service-account-issuer=test", f"--service-account-key-file={self.tls}/cert.pem",
            f"--service-account-signing-key-file={self.tls}/key.pem",
            "--disable-admission-plugins=TaintNodesByCondition")
        wait_for(lambda: self.run("kubectl", "get", "--raw=/readyz", check=False).returncode == 0,
                 "the API server")
        client = [f"--kubeconfig={self.config}", "--secure-port=0", "--leader-elect=false"]
        self.start("kube-controller-manager", *client, f"--root-ca-file={self.tls}/ca.pem",
                   "--controllers=daemonset,deployment,replicaset,job,serviceaccount,"
                   "namespace,root-ca-cert-publisher,persistentvolume-binder")
        self.start("kube-scheduler", *client)

    def start(self, program, *args):
        return self.runner.start(*args, program=tools.need(program))

    def stop(self):
        """The API server takes a minute to end politely once etcd has gone."""
        for process in self.runner.processes:
            process.process.kill()
            process.wait()

    def run(self, program, *args, check=True, **options):
        result = subprocess.run(
            [tools.need(program), *map(str, args)], capture_output=True, text=True,
            env={"KUBECONFIG": self.config, "HOME": self.runner.folder}, timeout=DEADLINE_S,
            **options)
        assert not check or result.returncode == 0, result.stderr
        return result

    def kubectl(self, *args, **options):
        return self.run("kubectl", *args, **options).stdout

    def shell(self, fleetbw, script):
        """Runs lines of the manual at the top of the checkout, and gives what they print."""
        env = {**fleetbw.env, "KUBECONFIG": self.config, "HOME": self.runner.folder,
               "PATH": os.pathsep.join(map(str, [BIN, *tools.FOLDERS]))}
        result = subprocess.run(["sh", "-ec", script], cwd=ROOT, env=env, capture_output=True,
                                text=True, timeout=DEADLINE_S)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def get(self, *args):
        return json.loads(self.kubectl("get", *args, "--output=json"))

    def create(self, *objects):
        return self.kubectl("create", "--filename=-", input="".join(map(json.dumps, objects)))

    def declare(self, group, kind):
        """Has the API server take objects of another project's kind, whatever they hold."""
        name = f"{kind.lower()}s"
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        self.create({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{name}.{group}"},
            "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": name},
                     "versions": [{"name": "v1", "served": True, "storage": True,
                                   "schema": {"openAPIV3Schema": schema}}]}})
        self.kubectl("wait", "--for=condition=Established", "crd", "--all")

    def set_status(self, kind, name, status, namespace=NAMESPACE):
        self.kubectl("patch", kind, name, f"--namespace={namespace}", "--subresource=status",
                     "--type=merge", f"--patch={json.dumps({'status': status})}")

    def add_node(self, name, address, gpus=0):
        labels = {"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": "a"}
        capacity = {"cpu": "64", "memory": "1Ti", "pods": "110"}
        if gpus:
            labels["nvidia.com/gpu.present"], capacity["nvidia.com/gpu"] = "true", str(gpus)
        self.create({
            "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
            "status": {"capacity": capacity, "allocatable": capacity,
                       "addresses": [{"type": "Hostname", "address": name},
                                     {"type": "InternalIP", "address": address}],
                       "conditions": [{"type": "Ready", "status": "True"}]}})

    def placed_pods(self, component, count):
        """Waits for that many new pods of the chart's to be on nodes, and gives them by node."""
        def look():
            pods = self.get("pods", f"--selector=app.kubernetes.io/component={component}",
                            "--field-selector=status.phase=Pending,spec.nodeName!=")["items"]
            return len(pods) == count and {pod["spec"]["nodeName"]: pod for pod in pods}

        return wait_for(look, f"{count} pods of the {component}")
