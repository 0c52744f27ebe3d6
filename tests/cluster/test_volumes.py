"""Shared volumes. A folder that every node sees stands in for an NFS export."""

import os
import signal

import pytest
from harness import sweep, until
from harness.run import read_tree
from harness.waiting import until_empty


@pytest.fixture
def project(new_namespace, new_project):
    return new_project(new_namespace(restricted=True))


def test_a_run_reads_what_was_copied_and_publishes_on_the_volume(project, share):
    project.write("rows/1", "one\n")
    project.drover("volume", "cp", "rows", "data:in", "--on", "kube")
    script = 'cp "/mnt/data/in/$DROVER_PARAM_N" "$DROVER_OUTPUT_DIR/row"'
    run = project.finish(sweep(1, script, storage={"volume": "data"}))
    path = run.status()["storage"]["path"]
    assert read_tree(share / path) == {"outputs/1-1/row": b"one\n"}
    assert run.pull() == {"1/row": "one\n"}
    project.drover("volume", "cp", f"files:{path}/outputs", "fetched", "--on", "kube")
    assert read_tree(project.folder / "fetched") == {"1-1/row": b"one\n"}

    assert "warning" not in project.elsewhere("rm", "trial", "--yes").err
    assert list((share / "runs").iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_helper_pod_is_deleted_when_its_client_ends(project, share, number):
    os.truncate(project.write("big", ""), 1 << 33)
    client = project.spawn("volume", "cp", "big", "data:", "--on", "kube")
    until(lambda: any(share.iterdir()), "the copy to begin")
    client.signal(number)
    client.wait(130 if number == signal.SIGINT else -number)
    until_empty(project.namespace.run_objects, "the helper pod's objects to go")
    assert not (share / "big").exists()


def test_a_volume_out_of_reach_is_explained(project, share):
    def ls(volume):
        return project.drover("volume", "ls", volume, "--on", "kube", code=2).err

    assert 'has no claim "dta"; did you mean "data"?' in ls("dta")
    project.configure(volumes={"raw": {"nfs": "127.0.0.1:/share"}})
    assert "give that volume a `claim` too" in ls("raw")
    project.configure(image=f"{project.profile['image']}-absent")
    assert "there is no image" in ls("files")


def test_setup_binds_a_claim_to_an_export_and_does_so_again(project, kubectl, request):
    namespace = project.namespace
    name = f"drover.{namespace.name}.files"
    request.addfinalizer(lambda: kubectl.attempt("delete", "pv", name, "--wait=false"))
    project.env["KUBECONFIG"] = str(kubectl.kubeconfig)
    export = {"claim": "files", "nfs": "127.0.0.1:/share"}
    project.configure(namespace=namespace.name, volumes={"data": export})

    def set_up():
        objects = project.drover("setup", "kube", "--json").json["objects"]
        until(lambda: namespace.kubectl("get", "pvc/files")["status"]["phase"] == "Bound", "a bond")
        return [item["result"] for item in objects if item["kind"].startswith("PersistentVolume")]

    assert set_up() == ["created", "created"]
    assert set_up() == ["unchanged", "unchanged"]
    assert namespace.kubectl("get", "pvc/files")["status"]["accessModes"] == ["ReadWriteMany"]
    namespace.kubectl.text("delete", "pvc/files")
    until(lambda: kubectl("get", "pv", name)["status"]["phase"] == "Released", "its release")
    assert set_up() == ["updated", "created"]
