"""Who may update a rendered run, and what keeps its name."""

import json
import subprocess

import pytest
from harness import BINARY, REPOSITORY, manifest, sweep, until
from harness.registry import use_lab_registry

pytestmark = pytest.mark.slow

ON = ("--on", "kube")
OFFLINE = {"KUBECONFIG": "/dev/null"}
SITE = {"script": "exec httpd -f -p $DROVER_PORT", "serve": {"port": 8080}, "name": "embed"}
SITE["pod"] = {"spec": {"terminationGracePeriodSeconds": 1}}  # httpd ignores SIGTERM.
SCALING_SITE = SITE | {"autoscale": {"max": 2, "connections": 5}}


@pytest.fixture(autouse=True)
def registry(project):
    use_lab_registry(project)


def scored(count, script="", **keys):
    script += '\necho loss=$DROVER_PARAM_N; echo kept >"$DROVER_OUTPUT_DIR/model"'
    return sweep(count, script, metric={"name": "loss"}, **keys)


def render(project, spec, *args, file="trial.yaml", **options):
    project.write(file, spec)
    return project.drover("render", file, "--json", *ON, *args, **options)


def without_namespace(manifests):
    items = [item for item in manifests.json["items"] if item["kind"] != "Namespace"]
    return manifests.json | {"items": items}


def apply(project, manifests, *flags):
    project.namespace.user.text("apply", *flags, "-f", "-", body=without_namespace(manifests))


def refusal_of(project, manifests, *flags):
    body = without_namespace(manifests)
    return project.namespace.user.attempt("apply", *flags, "-f", "-", body=body).stderr


def find(project, name="trial"):
    until(lambda: project.drover("status", name, *ON, code=None).out, "the run")
    return project.run(name)


def listing(project, *keys):
    runs = project.drover("ls", "--json", *ON).json
    return {run["name"]: tuple(run[key] for key in keys) for run in runs}


def git(project, *words):
    line = ["git", "-c", "user.name=u", "-c", "user.email=u@example.com", *words]
    subprocess.run(line, cwd=project.folder, env=project.env, check=True, capture_output=True)


def test_a_teammate_and_ci_update_a_run_that_keeps_its_results_and_owner(project, teammate):
    use_lab_registry(teammate)
    project.write("trial.yaml", scored(1))
    for words in (("init",), ("add", "."), ("commit", "-m", "first")):
        git(project, *words)
    git(project, "remote", "add", "origin", "git@example.org:team/repo.git")
    apply(project, render(project, scored(1)))
    assert project.drover("attach", "trial", "--json", *ON).json["owner"] == "user"
    run = project.run("trial")

    git(teammate, "clone", "--depth=1", f"file://{project.folder}", ".")
    git(teammate, "remote", "set-url", "origin", "https://example.org/team/repo")
    kinds = ("core/v1/ConfigMap", "core/v1/PersistentVolumeClaim", "apps/v1/Deployment")
    pruning = ("--prune", "--selector=drover/run=trial", *(f"--prune-allowlist={k}" for k in kinds))
    for count, env in ((2, {}), (3, OFFLINE), (4, OFFLINE | {"DROVER_OWNER": "ci"})):
        apply(teammate, render(teammate, scored(count), env=env), *pruning)
        status = run.until(lambda status, count=count: status["revision"] == count)
        assert status["manifests_refusal"] is None
    assert run.pull() == {"1/model": "kept\n"}
    assert listing(project, "owner") == {"trial": ("user",)}

    git(project, "remote", "set-url", "origin", "git@example.org:ann/fork.git")
    assert "a git remote in common" in render(project, scored(5), code=2).err
    git(teammate, "fetch", "--unshallow", f"file://{project.folder}")
    git(teammate, "remote", "remove", "origin")
    teammate.env["DROVER_HOME"] = str(teammate.root / "fresh-home")
    render(teammate, scored(5))  # The run still knows the first commit, which the clone lacked.


@pytest.mark.parametrize("flags", [(), ("--server-side",)], ids=["client", "server"])
def test_another_projects_manifests_leave_a_run_unharmed(project, teammate, gates, flags):
    """The other project lacks this run's volume and secret, and needs a secret that is missing."""
    use_lab_registry(teammate)
    teammate.folder /= "other"
    user = project.namespace.user
    claim = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    user.create(manifest("v1", "PersistentVolumeClaim", "data", spec=claim))
    user.text("create", "secret", "generic", "trial-secrets", "--from-literal=TOKEN=long-enough")
    spec = scored(2, 'hold; [ "$TOKEN" ] || exit 1', secrets=["TOKEN"], parallel=1)
    size = {"size": "1Gi"}  # The API server would refuse to change it.
    spec["storage"] = size | {"volume": "data"}
    spec["volumes"] = {"data": {"claim": "data", "mount": "/d"}}
    other = scored(5, secrets=["OTHER"], storage=size)
    own = render(project, spec, env=OFFLINE)
    foreign = render(teammate, other, env=OFFLINE | {"DROVER_OWNER": "bob"})
    apply(project, own, *flags)
    gates.wait("1.1")
    run = find(project)
    assert "rendered from trial.yaml in the folder project@" in render(teammate, other, code=2).err

    apply(teammate, foreign, *flags)
    refusal = run.until(lambda status: status["manifests_refusal"])["manifests_refusal"]
    assert "they are of trial.yaml in the folder other@" in refusal
    assert "--take-over" in " ".join(run.do("status").out.split())
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)] * 2
    assert run.pull() == {"1/model": "kept\n", "2/model": "kept\n"}
    assert f"warning: trial: {refusal}" in teammate.drover("ls", *ON).err
    assert listing(project, "revision", "owner") == {"trial": (1, None)}

    apply(project, own, *flags)
    assert run.until(lambda status: not status["manifests_refusal"])["revision"] == 1


def test_without_git_only_a_project_name_lets_a_copy_update_a_run(project, teammate):
    """The two folders have the same name and the same files."""
    use_lab_registry(teammate)
    assert teammate.folder.name == project.folder.name
    for member in (project, teammate):
        member.write("train.py", "pass\n")
    apply(project, render(project, scored(1)))
    run = find(project).wait()
    assert "the same --project NAME" in render(teammate, scored(1), code=2).err
    apply(teammate, render(teammate, scored(2), env=OFFLINE))
    assert run.until(lambda status: status["manifests_refusal"])["revision"] == 1

    apply(project, render(project, scored(2), "--project", "digits"))
    run.until(lambda status: status["revision"] == 2)
    assert "the project digits" in render(teammate, scored(3), "--project", "words", code=2).err
    apply(teammate, render(teammate, scored(3), "--project", "digits", env=OFFLINE))
    assert run.until(lambda status: status["revision"] == 3)["manifests_refusal"] is None


def test_a_run_keeps_its_coordinator_though_another_projects_pod_cannot_start(project, gates):
    def coordinators():
        pods = [pod for pod in run.pods("coordinator") if pod["status"]["phase"] == "Running"]
        return {pod["metadata"]["uid"] for pod in pods}

    apply(project, render(project, scored(1, "hold", storage={"size": "1Gi"})))
    gates.wait("1.1")
    run = find(project)
    first = coordinators()
    project.folder /= "other"
    other = scored(2, storage={"size": "1Gi", "volume": "data"})
    other["volumes"] = {"data": {"claim": "missing", "mount": "/d"}}
    foreign = render(project, other, env=OFFLINE)

    apply(project, foreign)
    until(lambda: coordinators() - first, "another coordinator, with no drover command")
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)]

    project.namespace.user.text("scale", "deployment", "--all", "--replicas=0")  # as when idle
    until(lambda: not run.pods(), "the coordinator to go")
    apply(project, foreign)
    assert run.pull() == {"1/model": "kept\n"}


def test_another_file_of_the_repository_gets_a_name_only_by_taking_it_over(project):
    def version(count, file, *args, **options):
        return render(project, scored(count), *args, file=f"{file}/trial.yaml", **options)

    git(project, "init")
    git(project, "commit", "--allow-empty", "-m", "0")
    apply(project, version(1, "a"))
    run = find(project).wait()
    assert "from trial.yaml in the folder a@" in version(2, "b", code=2).err

    project.namespace.user.text("scale", "deployment", "--all", "--replicas=0")  # as when idle
    until(lambda: not run.pods(), "the coordinator to go")
    apply(project, version(2, "b", env=OFFLINE))
    assert "not taken: they are of trial.yaml in the folder b@" in project.drover("ls", *ON).err
    assert "of trial.yaml in the folder b@" in run.status()["manifests_refusal"]

    apply(project, version(2, "b", "--take-over", env={"DROVER_OWNER": "bob"}))
    run.until(lambda status: status["revision"] == 2)
    assert listing(project, "owner") == {"trial": ("bob",)}
    assert "from trial.yaml in the folder b@" in version(1, "a", code=2).err

    for words in (("add", "b"), ("commit", "-m", "1"), ("mv", "b", "c"), ("commit", "-m", "2")):
        git(project, *words)
    apply(project, version(3, "c"))
    run.until(lambda status: status["revision"] == 3)
    assert run.column("value") == [1]


def test_a_rendered_service_goes_on_under_the_manifests_of_another_kind_of_run(project):
    apply(project, render(project, SCALING_SITE))
    run = find(project, "embed")
    run.until(lambda status: status["service"]["ready"] == 1)
    (replica,) = run.pods("replica")
    project.folder /= "other"
    apply(project, render(project, scored(1, name="embed"), env=OFFLINE))
    run.until(lambda status: status["manifests_refusal"] and status["service"]["ready"] == 1)
    assert [pod["metadata"]["uid"] for pod in run.pods("replica")] == [replica["metadata"]["uid"]]
    assert run.status()["service"]["trouble"] is None


def test_manifests_do_not_take_over_a_service_from_the_command_line(project):
    def service():
        return project.namespace.user("get", "service/embed")["spec"]

    def refused():
        return [name for name, (state,) in listing(project, "state").items() if state == "failed"]

    project.configure(namespace=project.namespace.name)
    scaling = render(project, SCALING_SITE, env=OFFLINE)
    plain = render(project, SITE, env=OFFLINE)
    run = project.start(SITE, name="embed")
    before = service()
    for file in (SCALING_SITE, SITE):
        assert "which user started" in render(project, file, "--take-over", code=2).err

    apply(project, scaling)
    (name,) = until(refused, "the refusal")
    assert f"drover rm {name}" in listing(project, "reason")[name][0]
    assert service() == before
    assert project.drover("status", "embed", "--json", *ON).json["name"] == "embed"
    project.drover("rm", "--yes", name, *ON)

    apply(project, plain)
    until(lambda: service() == before, "the run to take its Service back")
    project.namespace.user.text("delete", "deployment/embed")
    run.until(lambda status: status["service"]["ready"] == 1)


def test_a_plain_service_is_not_rendered_over_objects_that_drover_did_not_make(project):
    user = project.namespace.user
    project.configure(namespace=project.namespace.name)
    by_name = {"app.kubernetes.io/name": "embed"}
    service = manifest(
        "v1", "Service", "embed", spec={"selector": by_name, "ports": [{"port": 80}]}
    )
    service["metadata"]["labels"] = by_name
    user.create(service)
    assert "belongs to another Service" in render(project, SITE, code=2).err
    render(project, SITE, "--take-over")

    pod = {
        "metadata": {"labels": by_name},
        "spec": {"containers": [{"name": "main", "image": "x"}]},
    }
    spec = {"replicas": 0, "selector": {"matchLabels": by_name}, "template": pod}
    user.create(manifest("apps/v1", "Deployment", "embed", spec=spec))
    assert "belongs to another Deployment" in render(project, SITE, "--take-over", code=2).err
    assert "field is immutable" in refusal_of(project, render(project, SITE, env=OFFLINE))
    user.text("delete", "deployment,service", "embed")


def serving_pods(project):
    slices = project.namespace.user.items("endpointslices", "kubernetes.io/service-name=embed")
    ends = [end for each in slices for end in each["endpoints"] or []]
    return {end["targetRef"]["name"] for end in ends if end["conditions"]["ready"]}


@pytest.mark.parametrize("flags", [(), ("--server-side",)], ids=["client", "server"])
def test_only_its_own_project_replaces_the_replicas_of_a_plain_service(project, teammate, flags):
    def site(word):
        return SITE | {"env": {"WORD": word}, "workdir": "/"}

    def word():
        (container,) = user("get", "deployment/embed")["spec"]["template"]["spec"]["containers"]
        return next(each["value"] for each in container["env"] if each["name"] == "WORD")

    user = project.namespace.user
    use_lab_registry(teammate)
    teammate.configure(namespace=project.namespace.name)
    project.write("trial.yaml", site("first"))
    for words in (("init",), ("add", "."), ("commit", "-m", "first")):
        git(project, *words)
    git(project, "remote", "add", "origin", "git@example.org:team/repo.git")
    apply(project, render(project, site("first")), *flags)
    replicas = until(lambda: serving_pods(project), "a replica")

    assert "from trial.yaml in team/repo" in render(teammate, site("other"), code=2).err
    assert "delete that Deployment" in render(teammate, site("other"), "--take-over", code=2).err
    foreign = render(teammate, site("other"), env=OFFLINE)
    assert "field is immutable" in refusal_of(teammate, foreign, *flags)
    assert user("get", "service/embed")["spec"]["selector"] == {"app.kubernetes.io/name": "embed"}
    assert (word(), serving_pods(project)) == ("first", replicas)
    render(project, site("first"))

    git(teammate, "init")
    git(teammate, "remote", "add", "origin", "git@example.org:team/repo.git")
    assert "that has the file" in render(teammate, site("unpushed"), code=2).err

    for name, remote, depth, env in (
        ("ci", "team/repo", ["--depth=1"], OFFLINE),
        ("fork", "bob/fork", [], {}),
    ):
        git(teammate, "clone", *depth, f"file://{project.folder}", f"../{name}")
        teammate.folder = teammate.folder.with_name(name)
        git(teammate, "remote", "set-url", "origin", f"https://example.org/{remote}")
        if name == "fork":
            assert "a git remote in common" in render(teammate, site(name), code=2).err
            git(teammate, "remote", "add", "upstream", "https://example.org/team/repo")
            git(teammate, "update-ref", "refs/remotes/upstream/main", "HEAD")
        apply(teammate, render(teammate, site(name), env=env), *flags)
        assert word() == name
        apply(project, render(project, site("first")), *flags)
    user.text("delete", "deployment,service", "embed")


def test_a_plain_service_of_release_0_1_0_gets_its_selector_with_no_outage(project):
    user = project.namespace.user
    project.configure(namespace=project.namespace.name)
    project.binary = REPOSITORY / "build/releases/0.1.0/build/drover"
    site = SITE | {"workdir": "/"}
    old = render(project, site)
    project.binary = BINARY
    apply(project, old)
    refused = render(project, site, env=OFFLINE)
    assert "field is immutable" in refusal_of(project, refused)
    apply(project, render(project, site | {"env": {"WORD": "new"}}))
    user.text("rollout", "status", "deployment/embed", "--timeout=100s")
    until(lambda: len(user.items("pods")) == 1, "the replica of 0.1.0 to go")
    before = until(lambda: serving_pods(project), "a replica")

    sets = user.text("get", "replicasets", "-l", "app.kubernetes.io/name=embed", "-o", "name")
    user.text("delete", "deployment", "embed", "--cascade=orphan")
    apply(project, refused)
    user.text("rollout", "status", "deployment/embed", "--timeout=100s")
    until(lambda: serving_pods(project) > before, "the old and the new replica to serve")
    user.text("delete", *sets.split())
    until(lambda: not serving_pods(project) & before, "the old replica to go")
    assert serving_pods(project)
    apply(project, render(project, site, env=OFFLINE))
    user.text("delete", "deployment,service", "embed")


@pytest.mark.parametrize("env", [{}, OFFLINE], ids=["online", "offline"])
def test_a_service_that_release_0_1_0_rendered_is_updated_in_place(project, env):
    project.binary = REPOSITORY / "build/releases/0.1.0/build/drover"
    assert project.binary.exists(), "run scripts/build-release 0.1.0"
    old = render(project, SCALING_SITE)
    project.binary = BINARY
    apply(project, old)
    run = find(project, "embed")
    run.until(lambda status: status["service"]["ready"] == 1)
    address = project.namespace.user("get", "service/embed")["spec"]["clusterIP"]

    new = render(project, SCALING_SITE | {"env": {"WORD": "new"}}, env=env)
    assert json.dumps(new.json["items"][-1]) == json.dumps(old.json["items"][-1])  # the root
    apply(project, new)
    run.until(lambda status: status["revision"] == 2 and status["service"]["updated"] == 1)
    assert listing(project, "owner") == {"embed": (None,)}
    assert project.namespace.user("get", "service/embed")["spec"]["clusterIP"] == address
