"""Builds `.venv` from `requirements.txt`, with nothing but a Python 3 that has pip.

TFX needs Python 3.12, a C++ compiler, and on Linux glibc 2.39. What the machine lacks comes from conda-forge into
`.toolchain`. Nothing outside the checkout is changed, apart from the installers' download caches.
This file runs on the user's own Python, so it keeps to the syntax of Python 3.8.
"""

from __future__ import annotations

import asyncio
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
STAMP = VENV / "transloom-setup.sha256"
INSTALLERS = ROOT / ".toolchain" / "installers"
PREFIX = ROOT / ".toolchain" / "python"
INSTALLER_PINS = ["uv==0.13.15", "py-rattler==0.30.0"]
NEEDED_GLIBC = (2, 39)
# Loaded with the interpreter, or else a wheel would pull in the system's older copies.
PRELOADED = "libstdc++.so.6 libgcc_s.so.1 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1 libresolv.so.2"


def call(*command: str | Path) -> None:
    subprocess.run([str(part) for part in command], check=True, cwd=ROOT)


def fingerprint() -> str:
    """Covers the checkout's path too, because a virtual environment cannot be moved."""
    files = [ROOT / "requirements.txt", ROOT / "pyproject.toml", Path(__file__)]
    return hashlib.sha256(os.fsencode(ROOT) + b"".join(file.read_bytes() for file in files)).hexdigest()


def check_platform(system: str, machine: str) -> None:
    if system == "Windows":
        sys.exit("TFX has no Windows build. Use WSL2: docs/install.md has the steps.")
    if (system, machine) not in {("Linux", "x86_64"), ("Darwin", "arm64")}:
        sys.exit(f"TFX has no build for {system} on {machine}. transloom needs x86-64 Linux or Apple-silicon macOS.")


def glibc_is_old() -> bool:
    name, version = platform.libc_ver()
    return name == "glibc" and tuple(int(part) for part in version.split(".")[:2]) < NEEDED_GLIBC


async def install_from_conda_forge(prefix: str, packages: list[str]) -> None:
    sys.path.insert(0, str(INSTALLERS))
    import rattler

    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target_prefix=Path(prefix).absolute(), show_progress=False)


def link_to_new_glibc(python: Path) -> None:
    """Patches the interpreter itself, not LD_LIBRARY_PATH, so that child programs keep the system's libraries."""
    libraries = PREFIX / "x86_64-conda-linux-gnu" / "sysroot" / "lib64"
    patchelf = PREFIX / "bin" / "patchelf"
    copy = python.with_name("python.patched")  # The original is a hard link into the download cache.
    shutil.copy2(python, copy)
    loader = libraries / "ld-linux-x86-64.so.2"
    call(patchelf, "--set-interpreter", loader, "--force-rpath", "--set-rpath", f"{PREFIX / 'lib'}:{libraries}", copy)
    for library in PRELOADED.split():
        call(patchelf, "--add-needed", library, copy)
    copy.replace(python)


def compile_bytecode(python: Path, *folders: Path) -> None:
    """Where Python may not write bytecode itself, as in many containers, this saves each command a second."""
    call(python, "-m", "compileall", "-q", "-j", "0", "-x", "site-packages|/tests?/data", *folders)


def suitable_python() -> Path:
    """A Python 3.12 that can load TFX's wheels and build pyfarmhash, the one C++ dependency without a wheel."""
    old_glibc = glibc_is_old()
    has_compiler = shutil.which("g++") is not None
    has_headers = Path(sysconfig.get_path("include"), "Python.h").exists()
    if sys.version_info[:2] == (3, 12) and has_compiler and has_headers and not old_glibc:
        return Path(sys.executable)
    print("Fetching Python 3.12 and its system libraries into .toolchain", flush=True)
    shutil.rmtree(PREFIX, ignore_errors=True)
    extras = ["sysroot_linux-64=2.39", "patchelf", "libstdcxx"] if old_glibc else []
    if not has_compiler:
        extras.append("gxx")
        os.environ["PATH"] += os.pathsep + str(PREFIX / "bin")
    # In a child process, which ends before the install starts: rattler's threads can crash an exiting interpreter.
    call(sys.executable, __file__, "--fetch", PREFIX, "python=3.12", *extras)
    python = PREFIX / "bin" / "python3.12"
    if old_glibc:
        link_to_new_glibc(python)
    compile_bytecode(python, PREFIX / "lib" / "python3.12")
    return python


def main() -> None:
    if STAMP.exists() and STAMP.read_text() == fingerprint():
        return
    check_platform(platform.system(), platform.machine())
    if platform.system() == "Darwin":
        os.environ.setdefault("MACOSX_DEPLOYMENT_TARGET", platform.mac_ver()[0])
        print("The pins resolve for Apple silicon, but transloom has not been run there.", flush=True)
    print("Setting up .venv. This happens once and takes about 5 GB.", flush=True)
    os.environ["PIP_ROOT_USER_ACTION"] = "ignore"
    call(sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--target", INSTALLERS, *INSTALLER_PINS)
    uv = INSTALLERS / "bin" / "uv"
    call(uv, "venv", "--quiet", "--clear", "--no-project", "--python", suitable_python(), VENV)
    install: list[str | Path] = [uv, "pip", "install", "--quiet", "--python", VENV / "bin" / "python", "--no-deps"]
    print("Installing the pinned packages", flush=True)
    # Without bytecode, every import of TFX costs half a minute or more.
    call(*install, "--compile-bytecode", "--requirements", "requirements.txt")
    call(*install, "--no-build-isolation", "--editable", ".")
    compile_bytecode(VENV / "bin" / "python", *(ROOT / name for name in ("model", "serving", "components", "pipeline")))
    STAMP.write_text(fingerprint())


if __name__ == "__main__":
    if sys.argv[1:2] == ["--fetch"]:
        asyncio.run(install_from_conda_forge(sys.argv[2], sys.argv[3:]))
        os._exit(0)
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"The set-up stopped at: {' '.join(error.cmd)}\nMend the cause above and run `make setup` again.")
