"""`drover setup`, by users with more rights and with fewer."""

import pytest
from harness import until

ACCOUNT = ["Role", "RoleBinding", "ServiceAccount"]
LIMITS = {"quota": {"gpu": 3, "memory": "1.5Gi"}, "default_limits": {"memory": "256Mi"}}


def set_up(project, **options):
    objects = project.drover("setup", "--on", "kube", "--json", **options).json["objects"]
    return {item["kind"]: item["result"] for item in objects}


def apply_printed(project):
    printed = project.write("setup.yaml", project.drover("setup", "kube", "--print").out)
    project.cluster.kubectl.text("apply", "-f", printed)


@pytest.fixture
def missing_namespace(namespace, kubectl):
    name = f"{namespace.name}-new"
    yield name
    kubectl.text("delete", "namespace", name, "--wait=false", "--ignore-not-found")


def test_an_administrator_makes_everything_once_and_then_only_changes(
    project, kubectl, missing_namespace
):
    project.env["KUBECONFIG"] = str(kubectl.kubeconfig)
    project.configure(namespace=missing_namespace, **LIMITS)
    kinds = ["Namespace", "ResourceQuota", "LimitRange", *ACCOUNT]
    assert set_up(project) == dict.fromkeys(kinds, "created")
    assert set_up(project) == dict.fromkeys(kinds, "unchanged")
    project.configure(quota={"gpu": 8})
    assert set_up(project) == dict.fromkeys(kinds, "unchanged") | {"ResourceQuota": "updated"}
    quota = kubectl("get", "quota/drover", f"--namespace={missing_namespace}")
    assert quota["spec"]["hard"] == {"requests.nvidia.com/gpu": "8"}


def test_a_namespace_admin_does_its_part_and_hands_over_the_rest(project):
    project.configure(**LIMITS)
    client = project.drover("setup", "kube", code=1)
    assert "refused    ResourceQuota drover" in client.out
    assert "created    RoleBinding drover" in client.out
    assert "2 of 6" in client.err
    assert "--print" in client.err
    apply_printed(project)
    assert set(set_up(project).values()) == {"unchanged"}
    project.configure(quota={"gpu": 4})
    assert set_up(project, code=1)["ResourceQuota"] == "refused"


def test_an_editor_is_ready_only_after_an_administrator_has_set_up(new_namespace, new_project):
    project = new_project(new_namespace("edit"))
    results = set_up(project, code=1)
    assert [results[kind] for kind in ACCOUNT] == ["refused", "refused", "skipped"]
    assert "drover setup --on kube" in project.drover("doctor", "--on", "kube", code=1).out
    apply_printed(project)
    assert 'coordinators use "drover"' in project.drover("doctor", "--on", "kube").out
    account = f"--as=system:serviceaccount:{project.namespace.name}:drover"
    ask = project.namespace.kubectl.attempt
    until(lambda: ask("auth", "can-i", "create", "jobs", account).returncode == 0, "its rights")
