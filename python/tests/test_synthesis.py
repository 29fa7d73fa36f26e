"""Frames in arrays equal the command's files, in any order and in any process."""

import io
import pickle

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import ninelight

POSE = np.array([10, -20, 500, 0.1, -0.3, 0.05])
CAMERA = {"size": (96, 96), "focal": 200}


def test_samples_equal_the_commands_files_in_any_order(gallery, command, tmp_path):
    flags = "--random=pose,light,expression --seed=3 --frames=4 --size=51x37 --layers=mask,basis --background=204060"
    command("synth", gallery, "-o", tmp_path, "--format=npy", *flags.split())
    options = {"seed": 3, "frames": 4, "size": (51, 37), "layers": ["mask", "basis"], "background": (32, 64, 96)}
    faces = ninelight.Synthesis(gallery, random=["pose", "light", "expression"], **options)
    order = [6, 0, 7, 0, -3]
    batch = faces[order]
    assert (len(faces), batch.name, list(batch.frame)) == (8, ["Ben", "Ada", "Ben", "Ada", "Ben"], [3, 1, 4, 1, 2])
    for key, suffix in {"picture": "", "mask": ".mask", "basis": ".basis"}.items():
        stored = np.concatenate([np.load(tmp_path / f"{name}{suffix}.npy") for name in faces.names])
        np.testing.assert_array_equal(batch[key], stored[order], strict=True)
    labels = pd.concat(pd.read_csv(tmp_path / f"{name}.csv") for name in faces.names).iloc[order]
    np.testing.assert_allclose(batch.pose, labels.loc[:, "pose_Tx":"pose_Rz"], atol=1e-4)
    np.testing.assert_allclose(batch.sh_rgb.reshape(5, 27), labels.loc[:, "sh_r_0":"sh_b_8"], atol=1e-5)
    np.testing.assert_allclose(batch.expression, labels[faces.expression_names], atol=1e-5)
    np.testing.assert_allclose(batch.landmarks[..., 1], labels.loc[:, "y_0":"y_67"], atol=0.01)

    np.testing.assert_array_equal(pickle.loads(pickle.dumps(faces))[6].picture, batch.picture[0])
    np.testing.assert_array_equal(
        [sample.picture for sample in faces], np.vstack([b.picture for b in faces.batches(3)])
    )
    assert Image.open(io.BytesIO(batch._repr_png_())).size == (5 * 51, 37)
    assert "picture=<uint8 5x37x51x3>" in repr(batch)
    assert len(faces[:0].picture) == 0
    with pytest.raises(IndexError):
        faces[8]


def test_a_track_in_memory_is_a_motion(film):
    columns = ninelight.track(film.video, **film.options)
    for motion in columns, pd.DataFrame(columns):
        batch = ninelight.Synthesis(motion=motion, size=(16, 16))[:]
        np.testing.assert_allclose(batch.pose[:, 4], columns["pose_Ry"], atol=1e-6)


def test_a_batch_that_no_memory_holds_is_an_error():
    with pytest.raises(ninelight.Error, match="ask for fewer"):
        ninelight.Synthesis(yaw=0, frames=250_000, size=(4096, 4096), layers="jacobians")[:]


def test_the_basis_images_give_the_picture_and_the_jacobians_their_change(caplog):
    sh = ninelight.light(lamp=(30, 10, 0.5), ambient=0.3)[0].sh
    still = ninelight.render(POSE, sh=np.array(sh), **CAMERA)
    assert not caplog.records
    inside = cv2.erode(still.mask, np.ones((7, 7))) > 0
    linear = ((still.picture / 255 + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]
    assert inside.sum() > 1000 and np.abs(still.basis @ sh - linear)[inside].mean() < 0.01
    np.testing.assert_allclose(np.linalg.norm(still.normals[inside], axis=1), 1, atol=1e-3)
    assert np.linalg.norm(still.centroid - POSE[:3]) < 100 and still.camera.fx == 200

    step = np.array([1.5, -1, 0, 0, 0, 0])
    before, after = (ninelight.render(POSE + side * step, sh=sh, layers="basis", **CAMERA) for side in (-1, 1))
    change, predicted = (after.basis - before.basis) @ sh / 2, still.jacobians @ step @ sh
    assert np.corrcoef(change[inside], predicted[inside])[0, 1] > 0.85


def test_a_tracked_face_is_drawn_where_it_was(film, gallery):
    [face] = ninelight.Tracker(**film.options).push(film.frames[0], 0)
    drawn = ninelight.render(face, gallery, "Ada", size=(320, 240), focal=face.focal, layers="mask")
    shown = film.frames[0].any(axis=2)
    assert (shown & drawn.mask).sum() > 0.9 * (shown | drawn.mask).sum()
    with pytest.raises(ValueError, match="such as 'Ada'"):
        ninelight.render(face, gallery)
    with pytest.raises(ValueError, match="six numbers"):
        ninelight.render([0, 0, 500])
    with pytest.raises(ninelight.Error):
        ninelight.render([np.nan] * 6)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_draw_what_their_parent_does(script, gallery, method):
    process = script(f"""
        import multiprocessing, operator, cv2
        cv2.imwrite("wall.png", frames[0])
        ninelight.track(video, **options)
        faces = ninelight.Synthesis({str(gallery)!r}, random="pose", frames=3, size="32x32", background="wall.png")
        unused, expected = ninelight.Synthesis(yaw=0, background="wall.png"), faces[:].picture
        context = multiprocessing.get_context({method!r})
        workers = [context.Process(target=operator.getitem, args=(each, 0)) for each in (faces, unused)]
        [worker.start() for worker in workers], [worker.join() for worker in workers]
        with context.Pool(2) as pool:
            samples = pool.starmap(operator.getitem, [(faces, index) for index in range(6)])
        print([worker.exitcode for worker in workers], numpy.array_equal([each.picture for each in samples], expected))
    """)
    output, errors = process.communicate(timeout=120)
    assert output == "[0, 0] True\n", errors
