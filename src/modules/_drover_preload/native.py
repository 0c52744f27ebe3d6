"""Judges which variables native code may read as it is loaded, which cannot be observed."""

from __future__ import annotations

import functools
import mmap
import re
import struct

from .context import is_standard

# These are read by the loader, libc or Python as the interpreter starts.
AT_START = re.compile(r"PYTHON|LD_|MALLOC_|GLIBC_|LC_|LANG$|TZ$|HOME$|PYENV_|VIRTUAL_ENV$")

# The names of these families are often put together from parts.
FAMILIES = re.compile(
    r"(G?OMP|KMP|MKL|OPENBLAS|GOTO|BLIS|DNNL|ONEDNN|NPY|CUDA|CUBLAS|CUDNN|NCCL|NVIDIA|HIP|ROCR|HSA"
    r"|ATEN|C10|TORCH|PYTORCH|TF|XLA|JAX|GLOG|GRPC|ARROW|RAYON|OPENSSL)_"
)

# Their constants are full of words such as SEED and DATA, which are no variables.
OPENSSL = re.compile(r"/lib(crypto|ssl)[^/]*$")

SHORTEST_NAME = 4  # Any large file has the bytes of a shorter one by chance.
ELF_64_LITTLE = b"\x7fELF\x02\x01"


def mapped_libraries() -> set[str]:
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        rows = [line.rstrip("\n").split(None, 5) for line in maps]
    paths = {row[5] for row in rows if len(row) == 6 and "x" in row[1]}
    return {path for path in paths if path.startswith("/") and not is_standard(path)}


def find_constants(data: mmap.mmap) -> tuple[int, int]:
    """Returns the extent of the section .rodata, or else of the whole file."""
    if data[:6] == ELF_64_LITTLE:
        table, size, count, names = struct.unpack_from("<40xQ10xHHH", data)
        sections = [struct.unpack_from("<I20xQQ", data, table + i * size) for i in range(count)]
        for name, start, length in sections:
            at = sections[names][1] + name
            if data[at : at + 8] == b".rodata\0":
                return start, start + length
    return 0, len(data)


@functools.lru_cache(maxsize=None)  # noqa: UP033
def has_text(path: str, name: str) -> bool:
    wanted = name.encode(errors="surrogateescape") + b"\0"
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            start, end = find_constants(data)
            at = data.find(wanted, start, end)
            while at > start and re.match(rb"\w", data[at - 1 : at]):
                at = data.find(wanted, at + 1, end)
            return at >= 0
    except (OSError, ValueError, IndexError, struct.error):
        return True


def may_read(libraries: set[str], name: str) -> bool:
    if not libraries or name.startswith(("DROVER_", "_DROVER_")):
        return False
    if FAMILIES.match(name) or AT_START.match(name):
        return True
    # PyTorch reads the port only to join a process group.
    if name in ("PWD", "MASTER_PORT", "PET_MASTER_PORT") or len(name) < SHORTEST_NAME:
        return False
    return any(has_text(path, name) for path in libraries if not OPENSSL.search(path))
