"""Builds the C++ driver as a shared library, the first time that it is needed."""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from .errors import PlatformError

HOST = Path(__file__).resolve().parents[1]
SOURCE = HOST / "runtime_library.cpp"
STEM = f"libruntime-{platform.machine()}"


def _library_name() -> str:
    """It changes with the sources, so a library that was built from others is never loaded."""
    digest = hashlib.sha256()
    try:
        for path in sorted([SOURCE, *HOST.glob("*.h"), *HOST.glob("driver/*.hpp")]):
            digest.update(path.read_bytes())
    except OSError as error:
        raise PlatformError(f"{error}; copy the whole of host/, with its C++") from error
    return f"{STEM}-{digest.hexdigest()[:16]}.so"


def _compile(library: Path) -> None:
    """Raises an OSError if its folder cannot be written."""
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    flags = ["-std=c++17", "-shared", "-fPIC", "-fvisibility=hidden", "-O2"]
    flags += shlex.split(os.environ.get("CXXFLAGS", ""))
    library.parent.mkdir(parents=True, exist_ok=True)
    # Another process may be building it too, so it appears whole or not at all.
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        draft = Path(scratch) / library.name
        print(f"Building {library}, which is done once", file=sys.stderr)
        try:
            command = [*compiler, *flags, "-o", str(draft), str(SOURCE)]
            subprocess.run(command, check=True, capture_output=True, text=True, errors="replace")
        except OSError as error:
            raise PlatformError(
                f"The host needs a C++17 compiler once, and cannot run {compiler[0]} "
                f"({error.strerror}); install g++, or set CXX"
            ) from error
        except subprocess.CalledProcessError as error:
            raise PlatformError(
                f"{compiler[0]} could not build {SOURCE}, which is C++17:\n{error.stderr}"
            ) from error
        draft.replace(library)


def load_library() -> ctypes.CDLL:
    """From host/build; or, if that is read-only, the user's cache; or a temporary folder."""
    name, own = _library_name(), HOST / "build"
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folders = [folder for folder in (own, Path(cache) / "attnforge") if folder.is_absolute()]
    for folder in folders:
        # One that does not load, as when it was built for another system, is built again.
        with contextlib.suppress(OSError):
            return ctypes.CDLL(str(folder / name))
    for stale in own.glob(f"{STEM}-*.so"):
        with contextlib.suppress(OSError):
            if stale.name != name:
                stale.unlink()
    with tempfile.TemporaryDirectory() as last_resort:
        for folder in [*folders, Path(last_resort)]:
            try:
                _compile(folder / name)
                return ctypes.CDLL(str(folder / name))
            except OSError as error:
                failure = error
    raise PlatformError(f"Cannot build and load {name} ({failure}); make {own} writable")
