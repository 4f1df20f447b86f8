"""Downloads the packages that real_files.yaml lists, and keeps only its files: fetch.py FOLDER PYTHON

PYTHON is one that has pip. The files belong to their packages' authors, so none is in the repository.
"""

import fnmatch
import io
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from ruamel.yaml import YAML


def members(registry, package, python):
    """Returns the content of each file of a package, by its name."""
    pip = [python, "-m", "pip", "download", "--quiet", "--no-deps", package]
    command = {
        "npm": ["npm", "pack", "--silent", package],
        "maven": ["mvn", "-q", "-B", "dependency:copy", f"-Dartifact={package}", "-DoutputDirectory=."],
        "debian": ["apt-get", "download", "-qq", package],
        "pypi": [*pip, "--only-binary=:all:", "--python-version=3.12"],
        "pypi-source": [*pip, f"--no-binary={package.partition('=')[0]}"],
    }[registry]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        (file,) = (path for path in Path(folder).iterdir() if path.is_file())
        content = (
            subprocess.check_output(["dpkg-deb", "--fsys-tarfile", file]) if registry == "debian" else file.read_bytes()
        )
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}


def main(folder, python):
    for registry, packages in YAML(typ="safe").load(Path(__file__).with_name("real_files.yaml")).items():
        for package, files in packages.items():
            if all((folder / name).exists() for name in files.values()):
                continue
            found = members(registry, package, python)
            for pattern, name in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(found[min(fnmatch.filter(found, pattern), key=len)])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
