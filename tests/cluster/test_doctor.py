"""What `drover doctor` tells each kind of user."""

import json

from harness import manifest
from harness.waiting import until, until_empty


def doctor(project, code=0, **options):
    report = project.drover("doctor", "--on", "kube", "--json", code=code, **options).json
    assert report["ready"] == (code == 0)
    return report["checks"]


def message_of(checks, name, state="ok"):
    found = [check for check in checks if (check["name"], check["state"]) == (name, state)]
    assert found, checks
    return "\n".join(f"{check['message']}; {check['remedy']}" for check in found)


def as_administrator(project):
    project.configure(namespace=project.namespace.name)
    return {"KUBECONFIG": str(project.cluster.kubectl.kubeconfig)}


def test_a_namespace_admin_is_ready_and_learns_of_policy_and_quota(new_namespace, new_project):
    quota = {"requests.nvidia.com/gpu": "5", "limits.memory": "64Gi"}
    project = new_project(new_namespace(restricted=True, quota=quota))
    project.configure(resources={"gpu": 2})
    checks = doctor(project)
    assert {check["state"] for check in checks} == {"ok"}
    assert project.namespace.name in message_of(checks, "login")
    assert "restricted" in message_of(checks, "security")
    assert "allows 5" in message_of(checks, "gpu")
    assert "0 of 64Gi limits.memory" in message_of(checks, "quota")
    assert "room for 2 workers" in message_of(checks, "pods")
    assert not project.namespace.run_objects()


def test_a_viewer_is_told_exactly_the_missing_rights(new_namespace, new_project):
    project = new_project(new_namespace("view"))
    missing = message_of(doctor(project, 1), "rights", "problem")
    assert "create/patch/delete configmaps, create/get/list/patch/delete secrets" in missing
    assert "get/create pods/portforward" in missing
    assert "events" not in missing
    project.configure(namespace="kube-system")
    assert "no rights in it" in message_of(doctor(project, 1), "rights", "problem")


def test_the_rights_that_only_some_uses_need_draw_a_warning(new_namespace, new_project):
    project = new_project(new_namespace("view"))
    kubectl = project.namespace.kubectl
    rules = [
        {"apiGroups": ["", "apps"], "resources": ["*"], "verbs": ["*"]},
        {"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["create", "delete"]},
    ]
    kubectl.create(manifest("rbac.authorization.k8s.io/v1", "Role", "most", rules=rules))
    user = f"--serviceaccount={project.namespace.name}:user"
    kubectl.text("create", "rolebinding", "most", "--role=most", user)
    project.configure(service_account="default")
    until(lambda: project.namespace.user.attempt("get", "secrets").returncode == 0, "the role")
    warnings = message_of(doctor(project), "rights", "warning")
    assert "may not patch jobs, so `drover volume`" in warnings
    assert "networkpolicies, so `launcher: ray` will fail" in warnings


def test_a_login_that_is_refused_is_the_last_check_and_is_not_shown(project):
    token = project.namespace.kubectl.text("create", "token", "user", "--audience=other").strip()
    config = json.loads(project.namespace.kubeconfig.read_text())
    config["users"][0]["user"]["token"] = token
    checks = doctor(project, 1, env={"KUBECONFIG": str(project.write("stale", config))})
    assert "expired" in message_of(checks[-1:], "login", "problem")
    assert token not in str(checks)


def test_what_a_profile_names_is_looked_for(project):
    volumes = {"data": {"mount": "/data", "claim": "corpus"}}
    project.configure(image=None, pull_secrets=["key"], service_account="bot", volumes=volumes)
    checks = doctor(project, 1)
    assert 'no account "bot"' in message_of(checks, "account", "problem")
    assert 'no claim "corpus"' in message_of(checks, "storage", "problem")
    assert 'no secret "key"' in message_of(checks, "image", "warning")
    assert "names none" in message_of(checks, "image", "warning")

    claim = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Mi"}}}
    project.namespace.user.create(
        manifest("v1", "ServiceAccount", "bot"),
        manifest("v1", "Secret", "key"),
        manifest("v1", "PersistentVolumeClaim", "corpus", spec=claim | {"storageClassName": ""}),
    )
    project.configure(image="busybox")
    (unbound,) = [check for check in doctor(project) if check["state"] != "ok"]
    assert 'the claim "corpus" is not bound' in message_of([unbound], "storage", "warning")


def test_a_quota_that_can_never_hold_a_run_is_a_problem(new_namespace, new_project):
    project = new_project(new_namespace(quota={"requests.storage": "1Gi", "pods": "1"}))
    checks = doctor(project, 1)
    assert "lower `storage.size`" in message_of(checks, "storage", "problem")
    assert "beside the coordinator" in message_of(checks, "pods", "problem")


def test_only_who_may_list_storage_classes_hears_of_an_unknown_one(project):
    project.configure(storage={"class": "marble"})
    assert "marble" in message_of(doctor(project), "storage")
    env = as_administrator(project)
    assert 'no storage class "marble"' in message_of(
        doctor(project, 1, env=env), "storage", "problem"
    )
    project.configure(namespace=f"{project.namespace.name}-typo")
    assert "drover setup --on kube" in message_of(
        doctor(project, 1, env=env), "namespace", "problem"
    )


def test_an_administrator_sees_the_gpus_of_nodes(project, gpu_nodes):
    env = as_administrator(project)
    project.configure(resources={"gpu": 2, "gpu_type": "t4"})
    lines = [
        "4 nvidia-tesla-t4 (nvidia.com/gpu), 4 free",
        "2 nvidia-l4 (nvidia.com/gpu, spot), 2 free",
        "room for 2 workers",
    ]

    def missing_phrases():
        text = project.drover("doctor", "--on", "kube", env=env).out
        return [line for line in lines if line not in text]

    until_empty(missing_phrases, "the nodes to report their GPUs, all free")
    project.configure(resources={"gpu": 1, "gpu_type": "h100"})
    assert "could ever hold a worker" in message_of(doctor(project, env=env), "pods", "warning")
