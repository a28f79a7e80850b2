import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.helpers import ROOT, STORY, rows, run


@pytest.mark.slow
def test_wheel_scores_a_file_outside_the_checkout_beside_a_users_own_model_py(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    data = {"streamer/local/pom.xml", "model/training/supplement/sources.csv"}
    data |= {f"streamer/console/{name}" for name in ("schema.sql", "templates/queue.html")}
    assert data <= set(zipfile.ZipFile(wheel).namelist())

    environment = tmp_path / "environment"
    venv.create(environment)
    python = environment / "bin" / "python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel]
    subprocess.run(install, check=True, capture_output=True)
    # The dependencies are borrowed. The checkout's own .pth file is not read from there.
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    (tmp_path / "model.py").write_text("raise SystemExit('the wrong model')")
    command = [environment / "bin" / "rumorwatch", "score", STORY]
    result = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    assert rows(result) == rows(run("score", STORY))
