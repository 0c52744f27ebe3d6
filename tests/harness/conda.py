"""The environments that `scripts/conda-distributed` fetches."""

from harness.cluster_project import ClusterProject
from harness.project import REPOSITORY


def environment(name):
    folder = (REPOSITORY / "build" / name).resolve()
    assert (folder / "bin/python").exists(), "run scripts/conda-distributed"
    return folder


def activate(project, name, variables=None, **pod_spec):
    """Pods get the environment as a volume, so the lab need not build an image of a gigabyte."""
    folder = environment(name)
    variables = {"OMP_NUM_THREADS": "1", **(variables or {})}
    if not isinstance(project, ClusterProject):
        project.env |= variables | {"PATH": f"{folder}/bin:{project.env['PATH']}"}
        return
    project.cluster.need_lab("a network with no route out, and this machine's files")
    volume = {"name": "tools", "hostPath": {"path": str(folder)}}
    container = {"volumeMounts": [{"name": "tools", "mountPath": str(folder), "readOnly": True}]}
    project.configure(
        env={"PATH": f"{folder}/bin:/bin", "USER": "root", **variables},
        pod={"spec": {"volumes": [volume], "containers": [container], **pod_spec}},
    )
