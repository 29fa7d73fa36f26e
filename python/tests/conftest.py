"""Made-up people and a film of one, which need no networks and no data."""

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
    "left_eye_outer": 36,
    "left_eye_inner": 39,
    "right_eye_inner": 42,
    "right_eye_outer": 45,
    "nose_tip": 30,
    "mouth_left": 48,
    "mouth_right": 54,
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
    scene = {"yaw": (0, 15), "size": (320, 240), "focal": 500}
    ninelight.synth(gallery, folder, shard=(1, 2), **scene)
    frames = ninelight.Synthesis(gallery, samples=2, **scene)[:16]
    points = zip(SEVEN_POINTS, *frames.landmarks[0, list(SEVEN_POINTS.values())].T, strict=True)
    (folder / "points.csv").write_text("".join(f"{name},{x},{y}\n" for name, x, y in points))
    options = {"points": folder / "points.csv", "focal": 500}
    flags = [f"--{name}={value}" for name, value in options.items()]
    return SimpleNamespace(frames=np.asarray(frames.picture), video=folder / "Ada.mp4", options=options, flags=flags)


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
