"""A real Slurm with pretend H200s. It has no authentication, so it runs only in an isolated test."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.served import wait_until
from tests.support import ROOT, write

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={nodes[0]}({addresses[0]})
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
GresTypes=gpu
PartitionName=gpu Nodes=ALL Default=YES State=UP
"""


def shell(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout.strip()


def _second_host():
    """Another network and host name, joined to ours by a virtual cable and to nothing else."""
    holder = subprocess.Popen(["unshare", "--net", "--uts", "sleep", "3600"])
    wait_until(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "sleep\n")
    enter = f"nsenter --target {holder.pid} --net --uts"
    shell(f"ip link add near type veth peer name far netns {holder.pid}")
    shell("ip addr add 10.77.0.1/24 dev near && ip link set near up")
    shell(f"{enter} sh -c 'hostname n2; ip link set lo up; ip addr add 10.77.0.2/24 dev far; ip link set far up'")
    # The mount is this namespace's own.
    hosts = write("hosts", "127.0.0.1 localhost\n10.77.0.1 n1\n10.77.0.2 n2\n")
    shell(f"mount --bind {hosts} /etc/hosts")
    return holder, enter.split()


@contextmanager
def slurm_cluster(monkeypatch, two_nodes=False):
    """The working folder becomes a clone, in which `sbatch slurm/run_model.sh` works as typed."""
    assert os.environ["PARSERIG_TEST_IS_ISOLATED"]
    if not all(map(shutil.which, ("slurmctld", "slurmd", "sbatch"))) or "root" not in shell("stat -c %U /etc"):
        pytest.skip("needs Slurm (slurmctld, slurmd, slurm-client), and root")
    # Slurm keeps sockets here, whose paths must be short.
    folder = Path(tempfile.mkdtemp(dir="/tmp"))
    nodes, addresses = (["n1", "n2"], ["10.77.0.1", "10.77.0.2"]) if two_nodes else (["localhost"], ["127.0.0.1"])
    lines = [
        f"NodeName={node} NodeAddr={address} CPUs=32 RealMemory=256000 Gres=gpu:h200:2\n"
        for node, address in zip(nodes, addresses, strict=True)
    ]
    write(folder / "slurm.conf", CONFIGURATION.format(folder=folder, nodes=nodes, addresses=addresses) + "".join(lines))
    write(folder / "gres.conf", f"Name=gpu Type=h200 File={folder}/gpu[0-1]\n")
    # With only 127.0.0.1, Slurm can't resolve any address.
    shell(f"hostname {nodes[0]}; ip addr add 127.0.0.2/8 dev lo; cd {folder}; mknod gpu0 c 1 3; mknod gpu1 c 1 5")
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    Path("slurm").symlink_to(ROOT / "slurm")

    commands = [["slurmctld", "-D"], ["slurmd", "-D"]]
    daemons = []
    if two_nodes:
        holder, enter = _second_host()
        daemons.append(holder)
        commands.append([*enter, "slurmd", "-D"])
    with Path("slurm.log").open("w") as log:
        daemons += [subprocess.Popen(command, stdout=log, stderr=log) for command in commands]
    try:
        wait_until(lambda: shell("sinfo -h -o '%t %D' || true") == f"idle {len(nodes)}", 60)
        yield
    finally:
        for daemon in daemons:
            daemon.terminate()
            daemon.wait()
        shutil.rmtree(folder)


def job_facts(job):
    return dict(fact.partition("=")[::2] for fact in shell(f"scontrol show job {job}").split())


def wait_for_job(job, seconds=120):
    """Its exit status and its output."""
    wait_until(lambda: job_facts(job)["JobState"] in ("COMPLETED", "FAILED"), seconds)
    facts = job_facts(job)
    return int(facts["ExitCode"].partition(":")[0]), Path(facts["StdOut"]).read_text()
