"""A real Slurm in namespaces of its own: loopback only, with its own processes and /dev/shm."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from programs import BIN, DEADLINE_S, ROOT, wait_for

TOOLS = "unshare", "nsenter", "setpriv", "ip", "munged", "slurmctld", "slurmd", "sbatch"
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

# gpu01 is the cluster. gpu02 joins it for one test, and the spares are records with no slurmd.
SLURM_CONF = """
ClusterName=test
SlurmctldHost=gpu01(127.0.0.1)
SlurmUser=root
AuthInfo=socket={0}/munge/socket
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool-%n
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd-%n.pid
SlurmctldLogFile={0}/slurmctld.log
SlurmdLogFile={0}/slurmd-%n.log
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
SlurmdTimeout=0
GresTypes=gpu
Prolog={0}/prolog
NodeName=DEFAULT CPUs=8 RealMemory=1000
NodeName=gpu01 NodeAddr=127.0.0.1 Port=6818 Gres=gpu:8
NodeName=gpu02 NodeAddr=127.0.0.1 Port=6819 Gres=gpu:8
NodeName=spare[1-6] NodeAddr=127.0.0.[11-16] Port=6820
PartitionName=one Nodes=gpu01 Default=YES
PartitionName=two Nodes=gpu[01-02]
PartitionName=spares Nodes=spare[1-6]
"""
# The second address is for getaddrinfo, which gives nothing to a host that has only 127.0.0.1.
START = """
hostname gpu01 && ip link set lo up && ip address add 127.0.0.2/8 dev lo &&
mount -t tmpfs tmpfs /dev/shm && mount --bind "$1/hosts" /etc/hosts && echo up &&
while :; do sleep 3600 & wait; done
"""


def what_is_missing():
    if os.geteuid() != 0:
        return "root is needed to run Slurm in namespaces"
    absent = [tool for tool in TOOLS if not shutil.which(tool, path=PATH)]
    return f"not installed: {', '.join(absent)}" if absent else None


class Cluster:
    """`folder` holds everything, fleetbw's installation included, and all may read it."""

    def __init__(self, folder, env):
        self.folder = folder
        self.scripts = folder / "usr/share/fleetbw/slurm"
        self.results, self.log_path = folder / "results", folder / "checks.log"
        self.daemons = []
        self.env = {**env, "PATH": f"{folder}/usr/bin:{PATH}",
                    "SLURM_CONF": f"{folder}/slurm.conf", "TMPDIR": f"{folder}/work",
                    "FLEETBW_SLURM_SETTINGS": f"{folder}/slurm-checks.conf"}
        self.install()
        self.init = subprocess.Popen(
            ["unshare", "--net", "--mount", "--uts", "--pid", "--mount-proc", "--kill-child",
             "sh", "-c", START, "sh", folder], env=self.env, stdout=subprocess.PIPE, text=True)
        assert self.init.stdout.readline() == "up\n"
        self.pid = Path(f"/proc/{self.init.pid}/task/{self.init.pid}/children").read_text().strip()

    def install(self):
        folder = self.folder
        shutil.copytree(ROOT / "deploy/slurm", self.scripts)
        for name in "usr/bin", "munge", "state", "dev", "work":
            (folder / name).mkdir()
        (folder / "work").chmod(0o1777)
        for program in "fleetbw", "fleetbw-agent", "fleetbw-worker":
            shutil.copy(BIN / program, folder / "usr/bin")
        for gpu in range(8):
            (folder / f"dev/nvidia{gpu}").symlink_to("/dev/null")
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/dev/nvidia[0-7]\n")
        (folder / "hosts").write_text("127.0.0.1 localhost gpu01 gpu02\n")
        (folder / "munge/key").touch(0o600)
        (folder / "munge/key").write_bytes(os.urandom(64))
        # Slurm passes no environment on, and the files in /etc are the machine's.
        kept = " ".join(f"{name}='{self.env[name]}'" for name in (
            "FLEETBW_SLURM_SETTINGS", "SLURM_CONF", "TMPDIR", "ASAN_OPTIONS", "UBSAN_OPTIONS"))
        for script in "prolog", "health-check":
            (folder / script).write_text(f"#!/bin/sh\n{kept} exec {self.scripts}/{script}\n")
            (folder / script).chmod(0o755)
        self.set_checks()

    def boot(self, more_conf=""):
        (self.folder / "slurm.conf").write_text(SLURM_CONF.format(self.folder) + more_conf)
        munge = self.folder / "munge"
        self.start("munged", "--foreground", "--force", f"--socket={munge}/socket",
                   f"--key-file={munge}/key", f"--pid-file={munge}/pid",
                   f"--seed-file={munge}/seed")
        wait_for((munge / "socket").exists, "munged")
        self.start("slurmctld", "-D")
        wait_for(lambda: "UP" in self("scontrol", "ping", status=None).stdout, "slurmctld")
        self.add_node("gpu01")

    def add_node(self, name):
        self.start("slurmd", "-D", "-N", name)
        wait_for(lambda: self.node(name)["State"] == "IDLE", f"{name} to register")

    def set_checks(self, *options, **settings):
        """Writes slurm-checks.conf. A simulated host takes the lock only when told which."""
        settings = {"log": self.log_path, "results": self.results, **settings, "options": " ".join(
            ["--simulate hgx-h100 --lock-file /dev/shm/fleetbw.lock", *options])}
        draft = self.folder / "draft"
        draft.write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
        draft.rename(self.env["FLEETBW_SLURM_SETTINGS"])

    def command(self, *argv):
        return ["nsenter", "--target", self.pid, "--net", "--mount", "--uts", "--pid",
                f"--wd={self.folder}/work", *map(str, argv)]

    def __call__(self, *argv, status=0, env=None):
        result = subprocess.run(self.command(*argv), env={**self.env, **(env or {})}, text=True,
                                stdin=subprocess.DEVNULL, capture_output=True, timeout=DEADLINE_S)
        assert status in (None, result.returncode), f"{result.stdout}{result.stderr}{self.log}"
        return result

    def start(self, *argv, env=None):
        """Gives a Popen, whose output is in the file `out`."""
        out = self.folder / f"background-{len(self.daemons)}.out"
        with out.open("wb") as file:
            process = subprocess.Popen(self.command(*argv), env={**self.env, **(env or {})},
                                       stdin=subprocess.DEVNULL, stdout=file, stderr=file)
        process.out = out
        self.daemons.append(process)
        return process

    def show(self, kind, name):
        text = self("scontrol", "show", kind, name).stdout
        fields = dict(re.findall(r"(\w+)=(\S*)", text)[::-1])
        reason = re.search(r"^ +Reason=(.*) \[\w+@", text, re.MULTILINE)
        return {**fields, "Reason": reason[1] if reason else None}

    def node(self, name="gpu01"):
        return self.show("node", name)

    def submit(self, *argv, prefix=(), env=None):
        return self(*prefix, "sbatch", "--parsable", *argv, env=env).stdout.strip()

    def await_job(self, job, *states):
        return wait_for(lambda: (seen := self.show("job", job))["JobState"] in states and seen,
                        f"job {job} to be {states}")

    @property
    def log(self):
        return self.log_path.read_text() if self.log_path.exists() else ""

    def stop(self):
        """Every process in the namespace ends with its first."""
        self.init.kill()
        self.init.wait()
        self.init.stdout.close()
        for process in self.daemons:
            process.wait(DEADLINE_S)
