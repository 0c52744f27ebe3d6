"""Base images and wheels made to order, and a user's side of `image build`.

skopeo does all pushing and pulling here, so drover is checked against another's client."""

import gzip
import hashlib
import io
import json
import platform
import subprocess
import tarfile
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from harness.registry import PASSWORD, USER

MACHINE = platform.machine()
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(MACHINE, MACHINE)
OCI = "application/vnd.oci.image."


def skopeo(*args):
    return subprocess.check_output(["skopeo", "--insecure-policy", *map(str, args)])


def digest_of(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def make_tar(files):
    """Text that starts with "->" is a link's target."""
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        for name, content in files.items():
            entry, data = tarfile.TarInfo(name), b""
            if isinstance(content, str) and content.startswith("->"):
                entry.type, entry.linkname = tarfile.SYMTYPE, content[2:]
            else:
                data = content if isinstance(content, bytes) else content.encode()
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return archive.getvalue()


class Layout:
    """A folder in OCI's layout."""

    def __init__(self, folder):
        self.folder = Path(folder)
        (self.folder / "blobs/sha256").mkdir(parents=True)
        (self.folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')

    def add(self, kind, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (self.folder / "blobs" / digest_of(data).replace(":", "/")).write_bytes(data)
        return {"mediaType": OCI + kind, "digest": digest_of(data), "size": len(data)}

    def add_document(self, kind, **members):
        return self.add(kind, {"schemaVersion": 2, "mediaType": OCI + kind, **members})

    def add_image(self, layers, architecture, settings):
        tars = [make_tar(files) for files in layers]
        where = {"os": "linux", "architecture": architecture}
        rootfs = {"type": "layers", "diff_ids": [*map(digest_of, tars)]}
        config = self.add("config.v1+json", where | {"config": settings, "rootfs": rootfs})
        blobs = [self.add("layer.v1.tar+gzip", gzip.compress(tar, 1, mtime=0)) for tar in tars]
        image = self.add_document("manifest.v1+json", config=config, layers=blobs)
        return image | {"platform": where}


def push_base(registry, name, *layers, architectures=(ARCHITECTURE,), options=(), **settings):
    """Several architectures make an index. Gives the image's whole name."""
    with tempfile.TemporaryDirectory() as folder:
        layout = Layout(folder)
        images = [
            layout.add_image(layers or [{"made-for": architecture}], architecture, settings)
            for architecture in architectures
        ]
        top = layout.add_document("index.v1+json", manifests=images) if images[1:] else images[0]
        index = {"schemaVersion": 2, "manifests": [top]}
        (layout.folder / "index.json").write_text(json.dumps(index))
        login = ["--dest-tls-verify=false", f"--dest-creds={USER}:{PASSWORD}"]
        target = f"docker://{registry.host}/{name}"
        skopeo("copy", "-q", "--all", *login, *options, f"oci:{folder}", target)
    return f"{registry.host}/{name}"


@dataclass
class Pulled:
    manifest: dict
    config: dict
    layers: list  # of dicts, from a path to its TarInfo, which has its contents as `data`

    @property
    def files(self):
        return {path: entry for layer in self.layers for path, entry in layer.items()}

    @property
    def env(self):
        return dict(entry.split("=", 1) for entry in self.config["config"]["Env"])


class Entry(tarfile.TarInfo):
    data = None


def read_tar(data):
    with tarfile.open(fileobj=io.BytesIO(data), tarinfo=Entry) as tar:
        for entry in tar:
            entry.data = tar.extractfile(entry).read() if entry.isfile() else None
        return {entry.name: entry for entry in tar}


def pull(image):
    """skopeo checks every blob's digest, and this the config's account of the layers."""
    with tempfile.TemporaryDirectory() as folder:
        login = ["--src-tls-verify=false", f"--src-creds={USER}:{PASSWORD}"]
        skopeo("copy", "-q", *login, f"docker://{image}", f"dir:{folder}")

        def read(descriptor):
            data = Path(folder, descriptor["digest"].removeprefix("sha256:")).read_bytes()
            assert len(data) == descriptor["size"]
            return data

        manifest = json.loads(Path(folder, "manifest.json").read_text())
        config = json.loads(read(manifest["config"]))
        tars = [gzip.decompress(read(layer)) for layer in manifest["layers"]]
    assert config["rootfs"]["diff_ids"] == [*map(digest_of, tars)]
    assert len([step for step in config["history"] if not step.get("empty_layer")]) == len(tars)
    return Pulled(manifest, config, [*map(read_tar, tars)])


def make_wheel(folder, name, tag="py3-none-any", requires=()):
    """Its module has its `TAG`, and its script, of the same name, prints that."""
    folder.mkdir(exist_ok=True)
    info = f"{name}-1.0.dist-info"
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    files = {
        f"{name}.py": f"TAG = {tag!r}\n\n\ndef main():\n    print(TAG)\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{needs}",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    path = folder / f"{name}-1.0-{tag}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for member, text in files.items():
            wheel.writestr(zipfile.ZipInfo(member), text)
    return path


def make_source(folder, name, tag):
    """A source archive, from which pip builds such a wheel with nothing from an index."""
    wheel = make_wheel(folder / "built", name, tag)
    files = {
        "pyproject.toml": '[build-system]\nrequires=[]\nbuild-backend="own"\nbackend-path=["."]',
        "own.py": "import shutil\ndef build_wheel(folder, *_, **__):\n"
        f"    shutil.copy({str(wheel)!r}, folder)\n    return {wheel.name!r}\n",
    }
    path = folder / f"{name}-1.0.tar"
    path.write_bytes(make_tar({f"{name}-1.0/{file}": text for file, text in files.items()}))
    return path


class Builder:
    """Builds in a local project. `start` makes a server that is closed with the test."""

    def __init__(self, project, stack):
        self.project, self._stack = project, stack
        project.env |= {"DROVER_PROFILES": str(project.root / "profiles.yaml")}
        project.env |= {"PIP_CONFIG_FILE": "/dev/null", "PIP_NO_INDEX": "1"}
        project.override(registry_pause_ms=1)

    def start(self, server):
        self._stack.callback(server.close)
        return server

    def configure(self, server, base, place="team"):
        profile = {"registry": f"{server.url}/{place}", "image": base}
        (self.project.root / "profiles.yaml").write_text(json.dumps({"kube": profile}))

    def log_in(self, **config):
        (self.project.root / ".docker").mkdir(exist_ok=True)
        (self.project.root / ".docker/config.json").write_text(json.dumps(config))

    def words(self, name="train", **keys):
        self.project.write(f"{name}.yaml", {"command": "true", "build": {}} | keys)
        return "image", "build", f"{name}.yaml", "--on", "kube"

    def call(self, code=0, env=None, **keys):
        return self.project.drover(*self.words(**keys), "--json", code=code, env=env)

    def build(self, **keys):
        return self.call(**keys).json

    def refuse(self, code=2, **keys):
        client = self.call(code, **keys)
        assert client.out == ""
        return client.err


def transfers(report):
    return [(layer["part"], layer["transfer"]) for layer in report["layers"]]
