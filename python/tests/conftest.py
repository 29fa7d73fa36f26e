"""Made-up people and a film of one, which need no networks and no data."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import ninelight

ROOT = Path(__file__).resolve().parents[2]
SEVEN_POINTS = {
    "left_eye_outer": 33,
    "left_eye_inner": 133,
    "right_eye_inner": 362,
    "right_eye_outer": 263,
    "nose_tip": 1,
    "mouth_left": 61,
    "mouth_right": 291,
}


@pytest.fixture(scope="session")
def crops():
    """Blotched skins, which pass for aligned crops."""
    random = np.random.default_rng(1)
    blotches = {name: random.integers(60, 220, (12, 12, 1)) * [1.0, 0.8, 0.6] for name in ("Ada", "Ben")}
    return {name: cv2.resize(small.astype(np.uint8), (168, 192)) for name, small in blotches.items()}


@pytest.fixture(scope="session")
def gallery(tmp_path_factory, crops):
    folder = tmp_path_factory.mktemp("people")
    for name, crop in crops.items():
        ninelight.enroll(folder, name, crop, aligned=True)
    return folder


@pytest.fixture(scope="session")
def film(tmp_path_factory, gallery):
    """Ada turns by a degree a frame: as RGB arrays and as a video, with the options that track her."""
    folder = tmp_path_factory.mktemp("film")
    for kind in ("npy", "mp4"):
        ninelight.synth(gallery, folder, yaw=(0, 15), size=(320, 240), focal=500, format=kind, shard=(1, 2))
    camera = json.loads((folder / "camera.json").read_text())
    first = next(csv.DictReader((folder / "poses-and-lights.csv").read_text().splitlines()))
    lines = (ROOT / "assets/generic_face.obj").read_text().splitlines()
    vertices = np.array([line.split()[1:] for line in lines if line.startswith("v ")], float)
    x, y, z = (vertices[list(SEVEN_POINTS.values())] + [float(first[f"pose_T{axis}"]) for axis in "xyz"]).T
    points = zip(SEVEN_POINTS, 500 * x / z + camera["cx"], 500 * y / z + camera["cy"], strict=True)
    (folder / "points.csv").write_text("".join(f"{name},{x},{y}\n" for name, x, y in points))
    options = {"points": folder / "points.csv", "focal": 500}
    flags = [f"--{name}={value}" for name, value in options.items()]
    return SimpleNamespace(frames=np.load(folder / "Ada.npy"), video=folder / "Ada.mp4", options=options, flags=flags)


@pytest.fixture(scope="session")
def command():
    """Runs the script that the package installs, and gives its standard output."""
    script = Path(sys.executable).with_name("ninelight")
    return lambda *words: subprocess.run([script, *words], stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture
def script(tmp_path, film):
    """Starts Python on some lines, which know the film."""
    np.save(tmp_path / "frames.npy", film.frames)
    start = f"""if True:
        import numpy, ninelight
        frames, video = numpy.load("frames.npy"), {str(film.video)!r}
        options = dict(points={str(film.options["points"])!r}, focal=500)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    started = []

    def run(lines, **more):
        started.append(subprocess.Popen([sys.executable, "-c", start + lines], cwd=tmp_path, **pipes, **more))
        return started[-1]

    yield run
    for process in started:
        process.kill()


@pytest.fixture(scope="session")
def data():
    return (ROOT / "../shared/data").resolve(strict=True)
