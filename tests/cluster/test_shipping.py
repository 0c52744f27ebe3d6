"""What goes to the cluster with a run: its folder, `install` and `secrets`; and its storage."""

import base64
import json
import os
import zipfile

import pytest
from harness import manifest, sweep, until
from harness.namespace import KINDS

MIB = 1 << 20


def add_claim(namespace, name):
    size = {"requests": {"storage": "1Gi"}}
    spec = {"accessModes": ["ReadWriteMany"], "resources": size}
    namespace.user.create(manifest("v1", "PersistentVolumeClaim", name, spec=spec))


def test_the_folder_arrives_whole_but_for_what_is_ignored_or_on_a_volume(project):
    add_claim(project.namespace, "corpus")
    ignored = [".git/HEAD", "a.log", "src/cache/b", "notes/c", "data/d", "../elsewhere/e"]
    for name in [*ignored, "kept.log", "src/lib.py"]:
        project.write(name, "text")
    project.write(".gitignore", "*.log\n")
    project.write("src/.gitignore", "cache/\n")
    project.write(".droverignore", "/notes\n!kept.log\n")
    project.write("src/private", "").chmod(0o600)
    project.write("tool", "#!/bin/sh\necho ran\n").chmod(0o755)
    links = {"near": "src/lib.py", "src/full": project.folder / "kept.log", "far": "../elsewhere"}
    for name, target in (links | {"linked": project.root / "elsewhere"}).items():
        (project.folder / name).symlink_to(target)
    volumes = {
        "data": {"mount": "/mnt/data", "claim": "corpus", "local": "data"},
        "again": {"mount": "/mnt/again", "claim": "corpus", "local": "./linked/"},
    }
    script = """find . ! -type d | sort | xargs
        ./tool; stat -c %a src/private; cat near src/full; echo; readlink near
        echo shared >$DATA/file; cat /mnt/again/file; echo $DATA"""
    run = project.finish({"script": script, "volumes": volumes, "env": {"DATA": "${volume.data}"}})

    listing, *lines = run.client.out.splitlines()
    arrived = ".droverignore .gitignore far kept.log near src/.gitignore src/full src/lib.py"
    assert listing.replace("./", "") == f"{arrived} src/private tool trial.yaml"
    assert lines == ["ran", "600", "texttext", "src/lib.py", "shared", "/mnt/data"]
    assert "may lead nowhere on the cluster: far; " in run.client.err


def test_what_cannot_be_sent_is_refused_before_anything_is_created(project):
    job = {"command": "echo ${envvar:PLACE}", "secrets": ["KEY"]}
    project.env |= {"KEY": "key", "PLACE": "here"}
    for name in ["KEY", "PLACE"]:
        refusal = project.refuse(job, env={name: os.fsdecode(b"hunter\xff")})
        assert f"the value of {name} is not UTF-8" in refusal
        assert "hunter" not in refusal
    assert "your home folder" in project.refuse(job, env={"HOME": str(project.folder)})

    for name, size in [("small", 1), ("data/train.bin", 200), ("model.pt", 100)]:
        os.truncate(project.write(name, ""), size * MIB)
    refusal = project.refuse(job)
    assert ".droverignore" in refusal
    assert "The largest: data/train.bin (200 MiB), model.pt (100 MiB), small" in refusal

    calls = [event for event in project.namespace.audit() if event["verb"] == "create"]
    assert calls == []


def test_a_full_storage_stops_the_run_and_a_larger_one_lets_it_go_on(project):
    script = """echo saved >>$DROVER_CHECKPOINT_DIR/count
        cp $DROVER_CHECKPOINT_DIR/count $DROVER_OUTPUT_DIR
        head -c 10000000 /dev/zero >$DROVER_OUTPUT_DIR/model"""
    run = project.finish({"script": script, "storage": {"size": "8Mi"}, "retries": 0}, code=1)
    status = run.status()
    assert status["state"] == "stopped"
    assert "storage of 8 MiB has no room for a file of 9.5" in status["reason"]
    assert "--set storage.size=" in run.client.err

    resumed = run.do("resume", "--set", "storage.size=16Mi", "--set", "storage.class=marble")
    assert "storage.class: has no effect, since a run keeps its volume" in resumed.err
    pulled = run.pull()
    assert (pulled["1/count"], len(pulled["1/model"])) == ("saved\nsaved\n", 10_000_000)


def write_wheel(project):
    info = "greeter-1.0.dist-info"
    files = {
        "greeter.py": "def main():\n    print('greetings=1')\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "[console_scripts]\ngreet = greeter:main\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(project.write("greeter-1.0-py3-none-any.whl", ""), "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)


@pytest.mark.image("pip-nonroot")
def test_install_runs_once_in_each_pod_with_secrets_and_without_root(project, gates):
    write_wheel(project)
    install = """test "$TOKEN" = sesame; echo loss=1; note $(id -u) $HOSTNAME; hold $HOSTNAME
        pip install --no-index --disable-pip-version-check greeter-*.whl"""
    spec = sweep(4, "greet", install=install, secrets=["TOKEN"], parallel=2, retries=0)
    run = project.start(spec, env={"TOKEN": "sesame"})
    until(lambda: len(gates.notes()) == 2, "both pods to install")
    status = run.until(lambda status: all(worker["pod"] for worker in status["workers"]))
    run.until(lambda status: status["waiting"] == "a worker is running `install`")
    gates.open("all")
    run.wait()
    assert sorted(gates.notes()) == sorted(f"1000 {worker['pod']}" for worker in status["workers"])
    assert run.column("metrics") == [{"greetings": 1}] * 4


def test_an_install_that_fails_shows_its_output_and_one_that_hangs_can_be_stopped(project, gates):
    install = "echo loss=1; printf '1%%\\rloss=2\\n'; echo no such package >&2; exit 3"
    project.env["KEY"] = "package"
    spec = {"command": "true", "install": install, "retries": 0, "secrets": ["KEY"]}
    run = project.finish(spec, code=1)
    summary = until(lambda: run.objects("configmaps", "root")[0]["data"].get("status.json"))
    assert "package" not in summary
    assert "install: loss=1\n" in run.client.err
    (task,) = run.results()
    assert task["reason"] == "install failed with exit status 3: no such package"
    assert task["metrics"] == {}

    client = project.spawn("retry", run.name, "--set", "install=trap '' TERM; hold forever")
    gates.wait("forever")
    client.expect("waiting: a worker is running `install`")
    run.do("stop")
    client.wait(130)
    assert run.outcomes() == [("pending", 2)]
    project.wait_until_idle()


def test_a_secret_that_install_prints_is_masked_before_the_line_is_cut(project):
    install = "printf '%0190d %s\\n' 0 $TOKEN; exit 3"
    spec = {"command": "true", "install": install, "retries": 0, "secrets": ["TOKEN"]}
    run = project.finish(spec, env={"TOKEN": "xyzzy-0123456789"}, code=1)
    assert run.results()[0]["reason"].endswith("0 ****")
    assert not any(b"xyzzy" in data for data in [run.client.err.encode(), *run.stored().values()])


def test_secrets_travel_only_as_a_secret_and_outlast_the_shell(project, gates):
    old, new = "xyzzy-$(X)-$$-é", "xyzzy\ntwo lines"
    script = 'note $(printf %s "$KEY" | base64) $PLACE; hold'
    spec = sweep(2, script, secrets=["KEY"], env={"PLACE": "${envvar:CITY}"})
    run = project.start(spec, env={"KEY": old, "CITY": "Oslo"})
    gates.wait("1.1")
    clients = [run.client, run.do("stop"), run.do("resume", "--detach")]
    gates.wait("1.2")
    clients += [run.do("stop"), run.do("resume", "--detach", env={"KEY": new, "CITY": "Bern"})]
    gates.wait("1.3")
    project.namespace.user.text("delete", "pod", "--selector=drover/part=coordinator")
    gates.open("all")
    clients.append(run.do("attach"))
    coded = [base64.b64encode(value.encode()).decode() for value in (old, new)]
    assert gates.notes() == [f"{coded[0]} Oslo"] * 2 + [f"{coded[1]} Bern"] * 2

    objects = project.namespace.kubectl.items(f"{KINDS},events")
    (secret,) = [item for item in objects if item["kind"] == "Secret"]
    assert secret["data"]["secret.KEY"] == coded[1]
    objects.remove(secret)
    places = [json.dumps(objects).encode(), project.namespace.describe().encode()]
    places += [(client.out + client.err).encode() for client in [*clients, run.do("status")]]
    places += run.stored().values()
    places += [path.read_bytes() for path in project.home.rglob("*") if path.is_file()]
    for mark in ["xyzzy", *coded]:
        assert not any(mark.encode() in place for place in places), mark


def test_with_workdir_tasks_and_install_run_in_the_image_and_no_code_is_sent(project):
    project.write("mine.txt", "")
    script = "pwd; cat /tmp/installed; ls; find / -name mine.txt -path '*snapshot*' 2>&- || true"
    spec = sweep(2, script, workdir="usr", isolate=False, install="pwd >/tmp/installed")
    log = project.finish(spec).log(2)
    assert log.startswith("/usr\n/usr\n")
    assert "mine.txt" not in log
