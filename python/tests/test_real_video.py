"""The manual's recipes, and the networks, on real video."""

import io
import re
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

import ninelight

pytestmark = pytest.mark.data


@pytest.fixture
def recipe(data, tmp_path, monkeypatch):
    """Runs the recipe with this index on a clip, and gives its variables."""
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    recipes = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert len(recipes) == 3
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")

    def run(index, clip):
        (tmp_path / "clip.mp4").symlink_to(data / clip)
        exec(recipes[index], variables := {})
        return variables

    return run


def test_blinks_and_nods(recipe):
    found = recipe(0, "real/wild/webcam.wmv")
    assert 1 <= len(found["blinks"]) <= 15
    assert 1 <= len(found["nods"]) <= 15
    assert cv2.imread("blinks.png").std() > 10


def test_an_opencv_loop(recipe, capsys):
    recipe(1, "real/wild/carphone.mp4")
    assert capsys.readouterr().out.count("<Face 0: ") > 100
    assert cv2.imread("last.png").std() > 10


def test_a_synthetic_data_set(recipe):
    recipe(2, "real/wild/speech.mpg")
    last = np.load("faces-3.npz")
    assert last["picture"].shape == last["normals"].shape == (64, 128, 128, 3)
    assert last["picture"].std() > 10 and np.degrees(last["pose"][:, 4].std()) > 10


def test_several_faces_with_all_columns_equal_the_commands(data, command):
    clip = data / "real/extra/three_faces.avi"
    columns = ninelight.track(clip, faces=3, with_=["landmarks", "expressions"])
    expected = pd.read_csv(io.StringIO(command("track", clip, "--faces=3", "--with=landmarks,expressions")))
    pd.testing.assert_frame_equal(pd.DataFrame(columns), expected, rtol=1e-12, atol=0)
    assert len(np.unique(columns["face_id"])) >= 3


def test_landmarks_lie_in_the_box(data):
    [face] = next(ninelight.stream(data / "real/wild/speech.mpg", with_="landmarks")).faces
    left, top, width, height = face.box
    assert face.landmarks().mean(axis=0) == pytest.approx([left + width / 2, top + height / 2], abs=height / 4)
    assert face.landmarks_3d()[36:48].mean(axis=0) == pytest.approx(face.position, abs=10)


def test_people_are_enrolled_and_named_from_opencvs_frames(data, tmp_path):
    def frames(clip):
        capture = cv2.VideoCapture(str(data / "real/wild" / clip))
        return np.stack([capture.read()[1] for _ in range(30)])

    options = {"bgr": True, "networks": data / "networks"}
    ada, ben = frames("speech.mpg"), frames("webcam.wmv")
    ninelight.enroll(tmp_path, "Ada", ada[:10], **options)
    ninelight.enroll(tmp_path, "Ben", [ben[0], ben[9]], **options)
    with pytest.raises(ninelight.Error, match="array-1.*force=True"):
        ninelight.enroll(tmp_path, "Ada", ben[0], add=True, **options)
    answers = ninelight.identify(tmp_path, [ben[29], ada[20:]], **options)
    assert [[person.name for person in answer.people] for answer in answers] == [["Ben"], ["Ada"]]
