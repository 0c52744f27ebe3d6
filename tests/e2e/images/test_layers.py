"""What `image build` puts in an image, and what it sends to do so."""

import json
import os
import py_compile
import re
import shutil
import subprocess

import pytest
from harness.images import ARCHITECTURE, pull, push_base, skopeo, transfers

pytestmark = pytest.mark.local_only


def test_an_image_is_its_base_with_drover_and_the_code(builder, registry, project, tmp_path):
    settings = {"Env": ["A=b"], "User": "1000", "Entrypoint": ["init"], "WorkingDir": "/app"}
    builder.configure(registry, push_base(registry, "bases/plain", **settings))
    long_name = "deep/" + "n" * 120 + "/caf\u00e9 \udcff.txt"
    project.write(long_name, "far").chmod(0o600)
    project.write("run.sh", "#!/bin/sh").chmod(0o700)
    project.write(".gitignore", "*.ckpt")
    project.write("big.ckpt", "ignored")
    (project.folder / "link").symlink_to(long_name)
    client = project.drover(*builder.words(name="My Sweep"))

    assert re.fullmatch(rf"{registry.host}/team/my-sweep@sha256:[0-9a-f]{{64}}\n", client.out)
    image = pull(client.out.strip())
    assert image.config["config"] == settings | {"WorkingDir": "/drover/code"}
    base, program, code = image.layers
    assert list(base) == ["made-for"]
    assert {path: entry.mode for path, entry in code.items() if entry.isfile()} == {
        "drover/code/.gitignore": 0o644,
        "drover/code/My Sweep.yaml": 0o644,
        f"drover/code/{long_name}": 0o644,
        "drover/code/run.sh": 0o755,
    }
    assert code[f"drover/code/{long_name}"].data == b"far"
    assert code["drover/code/link"].linkname == long_name
    assert {entry.mode for entry in (code | program).values() if entry.isdir()} == {0o755}
    assert {(entry.uid, entry.gid) for entry in (code | program).values()} == {(0, 0)}

    for path, entry in program.items():
        if entry.isfile():
            (tmp_path / os.path.basename(path)).write_bytes(entry.data)
            (tmp_path / os.path.basename(path)).chmod(entry.mode)
    argv = [tmp_path / "ld.so", "--library-path", tmp_path, tmp_path / "drover", "--version"]
    assert subprocess.check_output(argv, text=True).startswith("drover ")
    assert (tmp_path / "drover-agent").read_bytes().startswith(b"\x7fELF")
    # These come with the shared libarchive, and would triple what every run sends.
    assert not [path for path in program if "libicu" in path]


def test_nothing_is_sent_twice(builder, registry, project):
    builder.configure(registry, push_base(registry, "bases/plain"))
    project.write("train.py", "lr = 1")
    first = builder.build()
    assert transfers(first) == [("base", "mounted"), ("drover", "uploaded"), ("code", "uploaded")]
    assert first["image"].startswith(f"{first['repository']}@sha256:{first['tag']}")

    again = builder.build()
    assert again["image"] == first["image"]
    assert {transfer for _, transfer in transfers(again)} == {"none"}

    project.write("train.py", "lr = 2")
    edited = builder.build()
    assert transfers(edited) == [("base", "none"), ("drover", "none"), ("code", "uploaded")]
    tags = skopeo("list-tags", "--tls-verify=false", f"docker://{first['repository']}")
    assert sorted(json.loads(tags)["Tags"]) == sorted({first["tag"], edited["tag"]})
    assert len(re.findall(r'"PATCH ', (registry.folder / "log").read_text())) == 2 + 3 + 2

    other = builder.build(name="other")
    assert transfers(other) == [("base", "mounted"), ("drover", "mounted"), ("code", "uploaded")]
    assert not list(project.root.glob(".cache/drover/files/*"))


def test_the_same_files_give_the_same_image_anywhere(builder, registry, project):
    builder.configure(registry, push_base(registry, "bases/plain"))
    project.write("src/train.py", "lr = 1")
    first = builder.build()

    project.folder = shutil.copytree(project.folder, project.root / "elsewhere")
    os.utime(project.folder / "src/train.py", (1, 1))
    (project.folder / "src/train.py").chmod(0o600)
    py_compile.compile(project.folder / "src/train.py")
    second = builder.build(env={"XDG_CACHE_HOME": str(project.folder / "cache"), "LANG": "C"})
    assert second["image"] == first["image"]
    assert {transfer for _, transfer in transfers(second)} == {"none"}


@pytest.mark.slow
def test_a_layer_that_the_registry_has_lost_is_made_again(builder, registry):
    builder.configure(registry, push_base(registry, "bases/plain"))
    first = builder.build()
    registry.blob_path(first["layers"][-1]["digest"]).unlink()
    again = builder.build()
    assert transfers(again)[-1] == ("code", "uploaded")
    assert pull(again["image"])


@pytest.mark.slow
def test_a_services_image_does_not_change_with_its_replicas(builder, registry):
    builder.configure(registry, push_base(registry, "bases/plain"))
    images = {builder.build(serve={"port": 80}, parallel=count)["image"] for count in (1, 2)}
    assert len(images) == 1


@pytest.mark.parametrize(("form", "family"), [("oci", "vnd.oci."), ("v2s2", "vnd.docker.")])
def test_an_index_gives_this_platforms_image_in_its_own_format(builder, registry, form, family):
    platforms = ["mips64le", ARCHITECTURE, "386"]
    base = push_base(registry, "many:v1", architectures=platforms, options=["--format", form])
    builder.configure(registry, base)
    image = pull(builder.build()["image"])
    assert image.files["made-for"].data.decode() == ARCHITECTURE
    parts = [image.manifest, image.manifest["config"], *image.manifest["layers"]]
    assert all(family in part["mediaType"] for part in parts)


def test_a_base_that_cannot_serve_is_refused_with_its_place(builder, registry):
    builder.configure(registry, push_base(registry, "foreign", architectures=["mips64le", "386"]))
    assert "image: it is for linux/mips64le, linux/386, and this drover" in builder.refuse()
    message = builder.refuse(image=f"{registry.host}/foreign:v9")
    assert re.search(r"train.yaml:\d+:\d+: image: .*HTTP 404.*check the name and the tag", message)


def test_a_bad_file_or_call_is_refused_before_any_request(builder, registry, project):
    builder.configure(registry, f"{registry.host}/plain")
    project.write("editable.txt", "numpy\n-r more/local.txt\n")
    project.write("more/local.txt", "# ours\n-e .\n")
    for keys, expected in [
        ({"build": None}, "build: missing; add"),
        ({"image": None}, "build: needs a base"),
        ({"image": f"{registry.host}/Plain"}, "use lower-case letters"),
        ({"build": {"requirements": "absent.txt"}}, "build.requirements: open"),
        ({"build": {"requirements": "editable.txt"}}, "local.txt:2: a project's folder"),
        ({"build": {"dockerfile": "Absent"}}, "build.dockerfile: read"),
        ({"build": {"dockerfile": "a", "requirements": "b"}}, "cannot be used with"),
    ]:
        assert expected in builder.refuse(**keys)
    builder.words()
    assert "add --on PROFILE" in project.drover("image", "build", "train.yaml", code=2).err
    assert "drover image build FILE" in project.drover("image", "train.yaml", code=2).err
    assert "needs a place to push to" in builder.refuse(env={"DROVER_PROFILES": None})
    assert "/v2/" not in (registry.folder / "log").read_text()


def test_code_that_holds_a_secret_is_refused(builder, registry, project):
    builder.configure(registry, f"{registry.host}/plain")
    project.write("settings.py", "x" * (256 * 1024 - 5) + "hf_0123456789abcdef")
    message = builder.refuse(secrets=["HF_TOKEN"], env={"HF_TOKEN": "hf_0123456789abcdef"})
    assert "settings.py holds the value of the secret HF_TOKEN" in message
    assert "hf_0123" not in message
    assert not registry.store.exists()


def test_credential_files_are_left_out_and_named_once(builder, registry, project):
    builder.configure(registry, push_base(registry, "bases/plain"))
    for name in [".env", ".env.example", ".kube/config", "test.env"]:
        project.write(name, "text")
    project.write(".droverignore", "!test.env\n")
    client = builder.call()
    code = {name.removeprefix("drover/code/") for name in pull(client.json["image"]).layers[-1]}
    assert {".env.example", "test.env"} <= code
    assert not {".env", ".kube", ".kube/config"} & code
    for call in [client, project.drover("render", "train.yaml", "--on", "kube")]:
        assert call.err.count("credentials are left out of the image: .env, .kube;") == 1


def test_a_local_run_builds_nothing(project):
    run = project.finish({"command": "echo here", "build": {"requirements": "absent.txt"}})
    assert run.client.out == "here\n"
