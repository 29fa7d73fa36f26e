"""Enrolment and recognition from paths and arrays."""

import json
import tempfile

import cv2
import numpy as np
import pytest

import ninelight


def test_people_are_enrolled_listed_exported_and_removed(tmp_path, crops):
    folder, name = tmp_path / "people", "--Zoë d'Arc"
    ninelight.enroll(folder, name, crops["Ada"], aligned=True)
    with pytest.raises(ninelight.Error, match="already enrolled; use add=True or replace=True"):
        ninelight.enroll(folder, name, crops["Ada"], aligned=True)
    ninelight.enroll(folder, name, [crops["Ada"], crops["Ada"][:, ::-1]], aligned=True, add=True)
    assert ninelight.people(folder) == [name]
    ninelight.export(folder, name, tmp_path / "face.obj")
    assert "\nf " in (tmp_path / "face.obj").read_text()
    ninelight.remove(folder, name)
    assert ninelight.people(folder) == []


def test_an_array_is_identified_as_the_command_identifies_its_file(gallery, crops, command, tmp_path):
    path, bgr = tmp_path / "ben.png", np.roll(crops["Ben"], 2, axis=0)[..., ::-1]
    cv2.imwrite(str(path), bgr)
    expected = json.loads(command("identify", gallery, path, "--aligned", "--json"))
    assert [candidate["name"] for candidate in expected["ranking"]] == ["Ben", "Ada"]
    assert ninelight.identify(gallery, path, aligned=True) == expected
    answer = ninelight.identify(gallery, bgr, bgr=True, aligned=True)
    assert answer == expected | {"probe": "array-1"}
    assert "ranking=[(name='Ben', distance=" in repr(answer)


def test_a_list_of_probes_outlives_one_that_is_missing(gallery, crops, tmp_path):
    answers = ninelight.identify(gallery, [crops["Ben"], crops["Ada"]], aligned=True, top=1)
    assert [[candidate.name for candidate in answer.ranking] for answer in answers] == [["Ben"], ["Ada"]]
    with pytest.raises(FileNotFoundError):
        ninelight.identify(gallery, tmp_path / "absent.png", aligned=True)
    with pytest.raises(ninelight.Error, match="absent.png") as raised:
        ninelight.identify(gallery, [tmp_path / "absent.png", crops["Ada"]], aligned=True, top=1)
    assert raised.value.partial[1] == answers[1] | {"probe": "array-1"}


def test_an_array_leaves_no_file_and_is_named_in_errors(gallery, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(ninelight.Error, match="cannot use array-1: an aligned crop has"):
        ninelight.identify(gallery, np.zeros((4, 4), np.uint8), aligned=True)
    assert list(tmp_path.iterdir()) == []


def test_a_manifest_is_evaluated(crops, tmp_path):
    rows = [f"{role},{name},{name}.png\n" for role in ("gallery", "probe") for name in crops]
    (tmp_path / "list.csv").write_text("role,name,path\n" + "".join(rows))
    for name, crop in crops.items():
        cv2.imwrite(str(tmp_path / f"{name}.png"), crop)
    trials = ninelight.evaluate(tmp_path / "list.csv", aligned=True, method=["default", "synthesis"])
    assert [trial.method for trial in trials] == ["default", "synthesis"]
