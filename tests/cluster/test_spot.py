"""`spot: prefer`, against the real scheduler."""


def test_prefer_takes_an_ordinary_node_when_no_spot_node_comes(project, gates, gpu_nodes):
    project.override(spot_wait_ms=1000)
    gpu_nodes.cordon("spot")
    run = project.follow({"script": "hold", "resources": {"gpu": 1, "spot": "prefer"}})
    run.client.expect("worker 1 found no spot node in 1")
    gates.wait("1.1")
    assert [worker["node"] for worker in run.status()["workers"]] == ["gpu"]
    gates.open("all")
    run.client.wait()
