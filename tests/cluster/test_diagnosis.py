"""What `run` and `status` say when the cluster holds a run up, and that the remedies work."""

import pytest
from harness import manifest, sweep, until

JOB = {"command": "true"}
IS_DEFAULT = "storageclass.kubernetes.io/is-default-class"


def await_cause(run, *phrases):
    """Both `status` and the command that follows the run must tell of it."""
    waiting = run.until(lambda status: phrases[0] in (status["waiting"] or ""))["waiting"]
    assert all(phrase in waiting for phrase in phrases), waiting
    run.client.expect(f"waiting: {waiting}")


def follow(project, spec):
    run = project.follow(spec)
    run.client.expect(", on kube")
    return run


def change(run, *settings):
    run.do("stop")
    run.client.wait(130)
    run.client = run.project.spawn("resume", run.name, *(f"--set={item}" for item in settings))


def post_event(namespace, pod, reason, message, second):
    subject = {"kind": "Pod", **{key: pod["metadata"][key] for key in ("name", "namespace", "uid")}}
    fields = {"reason": reason, "message": message, "involvedObject": subject}
    time = f"2030-01-01T00:00:{second:02}Z"
    namespace.kubectl.create(
        manifest("v1", "Event", f"scale-{second}", lastTimestamp=time, **fields)
    )


def test_an_image_that_does_not_exist_starts_nothing(project):
    missing = project.profile["image"] + ":typo"
    refusal = project.refuse(JOB | {"image": missing})
    assert f"there is no image {missing}; check the name and tag in `image`" in refusal
    assert project.namespace.run_objects() == []


def test_an_unknown_storage_class_starts_nothing(project):
    refusal = project.refuse(JOB | {"storage": {"class": "marble"}})
    assert 'there is no storage class "marble"; change `storage.class`' in refusal
    assert project.namespace.run_objects() == []


@pytest.fixture
def no_default_class(kubectl, all_nodes):
    annotate = ("annotate", "--overwrite", "storageclass/standard")
    kubectl.text(*annotate, f"{IS_DEFAULT}=false")
    yield
    kubectl.text(*annotate, f"{IS_DEFAULT}=true")


def test_a_cluster_without_a_default_storage_class_starts_nothing(project, no_default_class):
    project.write("trial.yaml", JOB)
    until(lambda: "no default storage class" in project.drover("plan", "trial.yaml").err)
    refusal = project.refuse(JOB).splitlines()[-1]
    assert "cannot start: the cluster has no default storage class; name one in" in refusal
    assert project.namespace.run_objects() == []


def test_a_viewer_is_told_which_right_is_missing(new_namespace, new_project):
    refusal = new_project(new_namespace("view")).refuse(JOB)
    assert "may not" in refusal
    assert "administrator" in refusal


def test_a_workers_bad_image_and_unbound_claim_are_reported_until_they_are_fixed(project):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim["storageClassName"] = ""
    project.namespace.user.create(manifest("v1", "PersistentVolumeClaim", "corpus", spec=claim))
    image = project.profile["image"]
    project.configure(coordinator_image=image, image=f"{image}:typo")
    run = follow(project, JOB | {"volumes": {"data": {"mount": "/data", "claim": "corpus"}}})
    await_cause(run, "a claim in `volumes` is not bound")
    change(run, "volumes=null")
    await_cause(run, f"there is no image {image}:typo", "`image`", "`drover resume --set`")
    change(run, f"image={image}")
    run.client.wait()
    assert run.outcomes() == [("succeeded", 1)]


def test_a_worker_that_fits_no_node_waits_for_the_autoscaler(project):
    run = follow(project, JOB | {"resources": {"cpu": 900}})
    await_cause(run, "can never fit", "lower `resources.cpu`")
    (pod,) = run.pods("worker")
    post_event(project.namespace, pod, "TriggeredScaleUp", "pod triggered scale-up: [{a 0->1}]", 1)
    await_cause(run, "the autoscaler is adding a node")
    refusal = "pod didn't trigger scale-up: 1 max node group size reached"
    post_event(project.namespace, pod, "NotTriggerScaleUp", refusal, 2)
    await_cause(run, "the autoscaler is at its limit")


def test_a_run_goes_on_with_the_workers_that_the_nodes_have_room_for(project, gates, gpu_nodes):
    run = follow(project, sweep(2, "hold", parallel=2, resources={"gpu": 3}))
    await_cause(run, "going on with 1 of 2 workers", "busy", "enough free nvidia.com/gpu")
    gates.open("all")
    run.client.wait()


def test_a_quota_and_a_lost_right_hold_a_worker_up_and_say_so(new_namespace, new_project):
    namespace = new_namespace(quota={"pods": "2"})
    held = {"containers": [{"name": "c", "image": "none"}], "schedulerName": "nobody"}
    namespace.user.create(manifest("v1", "Pod", "colleague", spec=held))
    run = follow(new_project(namespace), JOB)
    await_cause(run, 'quota "quota" (pods=2) is used up', "raise the quota")

    (role,) = run.objects("roles")
    next(rule for rule in role["rules"] if "jobs" in rule["resources"])["verbs"].remove("create")
    namespace.user.text("replace", "-f", "-", body=role)
    account = f"--as=system:serviceaccount:{namespace.name}:{role['metadata']['name']}"
    until(lambda: namespace.kubectl.attempt("auth", "can-i", "create", "jobs", account).returncode)
    change(run)
    await_cause(run, "may not create jobs")


def test_what_a_failed_task_leaves_in_shared_memory_harms_no_other(project):
    script = "test ! -e /dev/shm/x; head -c 9000000 /dev/zero >/dev/shm/x; test $DROVER_TASK = 2"
    run = project.finish(sweep(2, script, retries=0), code=1)
    assert run.outcomes() == [("failed", 1), ("succeeded", 1)]


def test_a_task_that_outgrows_the_default_memory_is_charged_and_given_a_size(project):
    limits = {"limits": [{"type": "Container", "default": {"memory": "160Mi"}}]}
    project.namespace.kubectl.create(manifest("v1", "LimitRange", "defaults", spec=limits))
    greedy = "dd if=/dev/zero of=/dev/null bs=200M count=1"
    run = project.finish({"command": greedy, "retries": 0}, code=1)
    (task,) = run.results()
    assert (task["state"], task["attempts"]) == ("failed", 1)
    assert "ran out of memory" in task["reason"]
    assert "320Mi" in task["reason"]
    assert task["reason"] in run.client.err
    assert "install ran out of memory" in run.do("retry", f"--set=install={greedy}", code=1).err
