"""Fetches Beam's job server for Flink, and Java and Maven if the machine lacks them: fetch.py PYTHON FOLDER

PYTHON is the one that ran the set-up. The job server is assembled from the runner's libraries, which Maven verifies.
"""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

HERE = Path(__file__).parent


def main(python: str, folder: Path) -> None:
    environment = dict(os.environ)
    if not (shutil.which("java") and shutil.which("mvn")):
        java = folder / "java"
        subprocess.run([python, HERE.parent / "setup_env.py", "--fetch", java, "openjdk=17", "maven"], check=True)
        environment |= {"PATH": f"{java / 'bin'}{os.pathsep}{os.environ['PATH']}", "JAVA_HOME": str(java / "lib/jvm")}
    shutil.rmtree(libraries := folder / "lib", ignore_errors=True)
    copy = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={libraries}"]
    subprocess.run(["mvn", "-q", "-B", "-f", HERE / "pom.xml", *copy], check=True, env=environment)

    # Beam starts it with `java -jar`. A manifest's line goes on after a line break and a space.
    class_path = "\n  ".join(f"lib/\n {jar.name}" for jar in sorted(libraries.glob("*.jar")))
    driver = "org.apache.beam.runners.flink.FlinkJobServerDriver"
    manifest = f"Manifest-Version: 1.0\nMain-Class: {driver}\nClass-Path: {class_path}\n"
    with zipfile.ZipFile(folder / "job-server.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", manifest)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).absolute())
