"""A run on a cluster. The lab also shows its processes and its stored files."""

from functools import cached_property
from pathlib import Path

from harness import processes
from harness.run import Run
from harness.waiting import until_empty


class ClusterRun(Run):
    def objects(self, kinds, part=None):
        selector = f"drover/run={self.name}" + (f",drover/part={part}" if part else "")
        return self.project.namespace.kubectl.items(kinds, selector)

    def pods(self, part=None):
        """`part` is `coordinator`, `worker` or `replica`."""
        return self.objects("pods", part)

    def pod_of(self, task=1):
        """The pod in which the task is running."""
        host = self.await_process("agent", task).env["HOSTNAME"]
        return self.project.namespace.kubectl("get", "pod", host)

    def worker_of(self, task):
        """The entry in `status` of the worker that runs the task."""
        status = self.status()
        (worker,) = [entry["worker"] for entry in status["running"] if entry["task"] == task]
        return next(entry for entry in status["workers"] if entry["id"] == worker)

    def forward(self):
        """Starts `drover forward`, and returns the HOST:PORT on which it listens."""
        client = self.project.spawn("forward", self.name, 0)
        client.expect("\n")
        assert client.out, client.err
        return client.out.strip()

    def disruptions(self):
        return [entry["text"] for entry in self.status()["setbacks"]]

    def wait_until_asleep(self):
        until_empty(lambda: [pod["metadata"]["name"] for pod in self.pods()], "its pods to go")

    @cached_property
    def folder(self):
        self.project.cluster.need_lab("access to volumes' files")
        (claim,) = self.objects("persistentvolumeclaims")
        volume = self.project.cluster.kubectl("get", "pv", claim["spec"]["volumeName"])
        return Path(volume["spec"]["hostPath"]["path"], "run")

    def coordinator(self):
        self.project.cluster.need_lab("access to pods' processes")
        for pod in self.pods("coordinator"):
            for container in pod["status"].get("containerStatuses", []):
                if "running" in container["state"]:
                    found = processes.in_cgroup(container["containerID"].partition("://")[2])
                    return next((p for p in found if p.name != processes.AGENT), None)
        return None

    def is_coordinator_named_in(self, status):
        names = [pod["metadata"]["name"] for pod in self.pods("coordinator")]
        return [status["coordinator"]["pod"]] == names
