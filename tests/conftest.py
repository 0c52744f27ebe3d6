"""The fixtures and markers of every pytest suite. cluster/README.md describes them."""

import os
import shutil
import signal
import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import BINARY, Project, manifest, waiting  # noqa: E402
from harness.cluster import Cluster  # noqa: E402
from harness.cluster_project import ClusterProject  # noqa: E402
from harness.driver import Driver  # noqa: E402
from harness.namespace import Namespace  # noqa: E402
from harness.nodes import Nodes, locked  # noqa: E402
from harness.proxy import Proxy  # noqa: E402
from harness.relay import Relay  # noqa: E402

E2E = Path(__file__).parent / "e2e"
CLUSTER = Path(__file__).parent / "cluster"
CLUSTER_DEADLINE_SECONDS = 150

# What these test depends little on the backend, so on a cluster they wait for `make test-slow`.
SLOW_ON_CLUSTER = {
    "test_chain",
    "test_commands",
    "test_folders",
    "test_guided",
    "test_items",
    "test_katib",
    "test_launch",
    "test_metrics",
    "test_output",
    "test_search",
    "test_steering",
    "test_stopping",
    "test_view",
}

NAMESPACES = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption(
        "--all-on-cluster",
        action="store_true",
        help="run every end-to-end test on the cluster, but for those marked local_only",
    )


def pytest_sessionstart():
    # Nothing that a test starts may find the user's own cluster or profiles.
    os.environ["KUBECONFIG"] = os.environ["DROVER_PROFILES"] = os.devnull
    os.environ.pop("KUBERNETES_SERVICE_HOST", None)
    # Under nohup or in the background, every child would ignore what the tests send it.
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_generate_tests(metafunc):
    if E2E in metafunc.definition.path.parents and "backend" in metafunc.fixturenames:
        metafunc.parametrize("backend", ["local", pytest.param("kube", marks=pytest.mark.cluster)])


def is_wanted(item):
    if E2E not in item.path.parents or not item.get_closest_marker("cluster"):
        return True
    if item.config.getoption("all_on_cluster"):
        return not item.get_closest_marker("local_only")
    return bool(item.get_closest_marker("both"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if CLUSTER in item.path.parents:
            item.add_marker("cluster")
        elif item.get_closest_marker("cluster") and item.path.stem in SLOW_ON_CLUSTER:
            item.add_marker("slow")
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    # Those that queue for the GPUs start early, and those that need every node come last.
    items[:] = sorted(
        filter(is_wanted, items),
        key=lambda item: ("all_nodes" in item.fixturenames, "gpu_nodes" not in item.fixturenames),
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed and report.when == "call":
        for namespace in item.stash.get(NAMESPACES, []):
            report.sections.append((f"namespace {namespace.name}", namespace.describe()))


@pytest.fixture
def backend():
    """Outside e2e, a project is on the cluster."""
    return "kube"


@pytest.fixture
def project(request, backend, tmp_path):
    if not BINARY.exists():
        pytest.exit(f"{BINARY} does not exist; run make, or set DROVER")
    if backend == "local":
        project = Project(tmp_path.resolve())
        yield project
        project.close()
        return
    if E2E in request.path.parents and not request.getfixturevalue("cluster").folder:
        pytest.skip("needs a folder that every node sees, in DROVER_TEST_FOLDER")
    marker = request.node.get_closest_marker("image")
    make, namespace = map(request.getfixturevalue, ["new_project", "namespace"])
    yield make(namespace, *(marker.args if marker else ()))


@pytest.fixture
def gates(project):
    return project.gates or pytest.skip("needs a folder that every node sees")


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
)
def module_browser(request):
    # Only these tests need Selenium.
    from harness.browser import Browser
    from harness.firefox import Firefox

    with closing({"chromium": Browser, "firefox": Firefox}[request.param]()) as browser:
        yield browser


@pytest.fixture
def browser(module_browser, project):
    """No test may draw a complaint from the console, or ask for anything but its own pages."""
    module_browser.prefer("light")
    module_browser.requests()
    yield module_browser
    origin = module_browser.evaluate("location.href.split(/[?#]/)[0]")
    module_browser.open("about:blank")
    assert module_browser.complaints() == []
    assert [
        url for url in module_browser.requests() if not url.startswith((origin, "about:"))
    ] == []


@pytest.fixture
def new_port():
    """Each is bound until the test ends, which keeps other tests off it, but not a balancer."""
    with ExitStack() as held:

        def make():
            holder = held.enter_context(socket.socket())
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
            return holder.getsockname()[1]

        yield make


@pytest.fixture
def port(new_port):
    return new_port()


@pytest.fixture(scope="session")
def session_cluster():
    return Cluster()


@pytest.fixture
def cluster(request, session_cluster, monkeypatch):
    monkeypatch.setattr(waiting, "DEADLINE_SECONDS", CLUSTER_DEADLINE_SECONDS)
    with ExitStack() as locks:
        locks.enter_context(locked("nodes", alone="all_nodes" in request.fixturenames))
        if "gpu_nodes" in request.fixturenames:
            locks.enter_context(locked("gpus", alone=True))
        yield session_cluster


@pytest.fixture
def kubectl(cluster):
    return cluster.kubectl


@pytest.fixture
def new_namespace(request, cluster, tmp_path):
    with ExitStack() as made:

        def make(role="admin", restricted=False, quota=None, hardened=False):
            namespace = Namespace(cluster, tmp_path, role, restricted, quota)
            made.callback(namespace.delete)
            request.node.stash.setdefault(NAMESPACES, []).append(namespace)
            if hardened:
                namespace.harden(*([] if hardened is True else hardened))
            return namespace

        yield make


@pytest.fixture
def namespace(new_namespace):
    return new_namespace()


@pytest.fixture
def new_project(new_namespace, tmp_path_factory):
    """Depends on new_namespace so that projects are closed before their namespaces go."""
    with ExitStack() as made:

        def make(namespace, image="busybox", user=None):
            root = tmp_path_factory.mktemp("user").resolve()
            project = ClusterProject(root, namespace, image, user)
            made.callback(project.close)
            return project

        yield make


@pytest.fixture
def teammate(project, new_project):
    """The project of the user `bob`, in the namespace of `project`."""
    return new_project(project.namespace, user="bob")


@pytest.fixture
def share(project, cluster):
    """The folder behind the claim `files`, which is the profile's volume `data`."""
    if not cluster.folder:
        pytest.skip("needs a folder that every node sees")
    name = project.namespace.name
    folder = cluster.folder / name
    folder.mkdir()
    folder.chmod(0o777)
    shared = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    size = {"storage": "1Gi"}
    volume = shared | {"capacity": size, "hostPath": {"path": str(folder)}}
    claim = shared | {"resources": {"requests": size}, "volumeName": name}
    project.namespace.kubectl.create(
        manifest("v1", "PersistentVolume", name, spec=volume),
        manifest("v1", "PersistentVolumeClaim", "files", spec=claim),
    )
    project.configure(volumes={"data": {"mount": "/mnt/data", "claim": "files"}})
    yield folder
    cluster.kubectl.text("delete", "pv", name, "--wait=false")
    shutil.rmtree(folder)


@pytest.fixture
def relay(project):
    """Stands between the project's user and the cluster."""
    with Relay(project.cluster.entry["server"]) as relay:
        project.namespace.write_kubeconfig(**relay.entry)
        yield relay
        project.namespace.write_kubeconfig(**relay.entry)
        relay.restore()
        project.remove_runs()


@pytest.fixture
def proxy(project, tmp_path):
    """Stands between the project's user and the cluster, and strips `Upgrade`."""
    with Proxy(project.cluster.entry, tmp_path) as proxy:
        project.namespace.write_kubeconfig(**proxy.entry)
        yield proxy
        proxy.fault = "none"
        project.remove_runs()


@pytest.fixture
def gpu_nodes(cluster):
    nodes = Nodes(cluster, ["gpu", "spot"])
    yield nodes
    nodes.restore()


@pytest.fixture
def all_nodes(cluster):
    nodes = Nodes(cluster, ["cpu", "cpu2", "gpu", "spot"])
    yield nodes
    nodes.restore()


@pytest.fixture
def new_driver(tmp_path):
    with ExitStack() as made:

        def make(*args, **options):
            driver = Driver(tmp_path, *args, **options)
            made.callback(driver.close)
            return driver

        yield make
