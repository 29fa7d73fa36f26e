"""Tracking gives the command's values, from files and from arrays."""

import io
import pickle
import shutil
import tracemalloc

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import ninelight


def table(text):
    return pd.read_csv(io.StringIO(text))


def pushed(film, view=lambda frame: frame, **how):
    tracker = ninelight.Tracker(**film.options)
    return [tracker.push(view(frame), index / 30, **how) for index, frame in enumerate(film.frames[:4])]


@pytest.mark.parametrize(("options", "flags"), [({}, []), ({"refine": True, "smooth": True}, ["--refine", "--smooth"])])
def test_columns_equal_the_commands(film, command, options, flags):
    columns = ninelight.track(film.video, **film.options, **options)
    expected = table(command("track", film.video, *film.flags, *flags))
    pd.testing.assert_frame_equal(pd.DataFrame(columns), expected, rtol=1e-12, atol=0)
    assert np.degrees(columns["pose_Ry"][-1] - columns["pose_Ry"][0]) == pytest.approx(15, abs=5)
    assert "16 rows, 16 with a face" in repr(columns)


def test_a_frame_with_no_face_has_nan(film):
    columns = ninelight.track(np.concatenate([film.frames[:2], np.zeros_like(film.frames[:8])]), **film.options)
    assert list(columns["success"][[0, -1]]) == [1, 0]
    assert list(np.isnan(columns["pose_Tz"])) == list(columns["success"] == 0)


def test_files_are_written_beside_the_columns(film, tmp_path, capfd):
    columns = ninelight.track(film.video, output=tmp_path / "a.csv", overlay=tmp_path / "a.mp4", **film.options)
    assert capfd.readouterr() == ("", "")
    pd.testing.assert_frame_equal(pd.DataFrame(columns), table((tmp_path / "a.csv").read_text()))
    assert cv2.VideoCapture(str(tmp_path / "a.mp4")).read()[0]


def test_many_inputs_keep_their_order_and_outlive_one_that_fails(film, tmp_path):
    alone = ninelight.track(film.video, **film.options)
    video, short, again = ninelight.track([film.video, film.frames[:3], film.video], **film.options)
    assert len(short["frame"]) == 3
    np.testing.assert_equal([video, again], [alone, alone])
    for paths in film.video.parent.glob("*.mp4"), pd.Series([str(film.video)]):
        np.testing.assert_equal(ninelight.track(paths, **film.options), [alone])
    with pytest.raises(ninelight.Error, match="absent.mp4") as raised:
        ninelight.track([tmp_path / "absent.mp4", film.video], **film.options)
    np.testing.assert_equal(raised.value.partial, [{}, alone])


def test_bad_inputs_are_ordinary_exceptions(film, tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match="absent.mp4"):
        ninelight.track(tmp_path / "absent.mp4", **film.options)
    folder = tmp_path / "-frames"
    folder.mkdir()
    cv2.imwrite(str(folder / "1.png"), film.frames[0])
    (folder / "2.png").write_bytes((folder / "1.png").read_bytes()[:200])
    shutil.copy(folder / "1.png", folder / "3.png")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ninelight.Error, match="2.png") as raised:
        ninelight.track("-frames", **film.options)
    assert list(raised.value.partial["frame"]) == [1, 3]


def test_a_stream_gives_the_same_rows_with_their_pictures(film):
    frames = list(ninelight.stream(film.video, **film.options))
    rows = pd.DataFrame(face for frame in frames for face in frame.faces)
    pd.testing.assert_frame_equal(rows, pd.DataFrame(ninelight.track(film.video, **film.options)), check_exact=True)
    assert [frame.number for frame in frames] == list(range(1, 17))
    assert np.abs(frames[9].picture - film.frames[9].astype(float)).mean() < 2


def test_a_stream_that_is_left_completes_its_files(film, tmp_path):
    for frame in ninelight.stream(film.video, output=tmp_path / "a.csv", **film.options):
        if frame.number == 3:
            break
    assert list(table((tmp_path / "a.csv").read_text())["frame"]) == [1, 2, 3]


def test_a_camera_is_iterated_over(film):
    frames = ninelight.stream(f"camera:movie={film.video}:loop=0,setpts=N/30/TB", camera_driver="lavfi", **film.options)
    assert len(next(frames).faces) == 1
    assert next(frames).picture.shape == (240, 320, 3)


@pytest.mark.parametrize("options", [{}, {"smooth": 0.5, "with_": "colour"}])
def test_pushed_frames_equal_the_same_frames_in_files(film, options):
    tracker = ninelight.Tracker(**film.options, **options)
    faces = [face for index, frame in enumerate(film.frames) for face in tracker.push(frame, index / 30)]
    expected = pd.DataFrame(ninelight.track(film.frames, **film.options, **options))
    pd.testing.assert_frame_equal(pd.DataFrame(faces), expected, check_exact=True)


def test_a_gallery_adds_a_column_of_text(film, gallery):
    frames = np.concatenate([film.frames, np.zeros_like(film.frames[:8])])
    names = ninelight.track(frames, gallery=gallery, **film.options)["name"]
    assert list(names[[15, -1]]) == ["Ada", ""]
    tracker = ninelight.Tracker(gallery=gallery, **film.options)
    faces = [tracker.push(frame, index / 30)[0] for index, frame in enumerate(film.frames)]
    assert [face.name or "" for face in faces] == list(names[:16])


def padded(frame):
    return np.pad(frame, ((3, 0), (5, 2), (0, 0)))[3:, 5:-2]


def with_alpha(frame):
    return np.dstack([frame, np.full(frame.shape[:2], 9, np.uint8)])


@pytest.mark.parametrize(
    ("view", "bgr"),
    [
        (lambda frame: frame[..., ::-1].copy(), True),
        (lambda frame: frame[..., ::-1], True),
        (lambda frame: padded(frame[..., ::-1])[..., ::-1], False),
        (padded, False),
        (with_alpha, False),
        (lambda frame: with_alpha(frame[..., ::-1]), True),
        (lambda frame: with_alpha(frame)[..., :3], False),
        (lambda frame: frame[::-1, ::-1].copy()[::-1, ::-1], False),
        (np.asfortranarray, False),
        (Image.fromarray, False),
    ],
)
def test_any_layout_gives_the_same_faces(film, view, bgr):
    assert pushed(film, view, bgr=bgr) == pushed(film)


@pytest.mark.parametrize(
    "view",
    [
        lambda frame: frame[..., 1],
        lambda frame: frame[..., 1:2].copy(),
        lambda frame: np.broadcast_to(frame[..., 1:2], frame.shape),
        lambda frame: Image.fromarray(frame[..., 1]).convert("P").remap_palette(range(255, -1, -1)),
    ],
)
def test_grey_is_the_same_in_any_layout(film, view):
    assert pushed(film, view) == pushed(film, lambda frame: frame[..., 1].copy())


def test_crops_and_reversed_channels_are_not_copied(film):
    tracker, view = ninelight.Tracker(**film.options), padded(film.frames[0][..., ::-1])[..., ::-1]
    tracemalloc.start()
    assert tracker.push(view, 0)
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most < view.size / 4


@pytest.mark.parametrize(
    ("picture", "timestamp", "kind"),
    [
        (None, 0, TypeError),
        ("a.png", 0, TypeError),
        (np.zeros((240, 320, 3)), 0, TypeError),
        (np.zeros((3, 240, 320), np.uint8), 0, ValueError),
        (np.zeros((0, 320, 3), np.uint8), 0, ValueError),
        (np.zeros(320, np.uint8), 0, ValueError),
        (np.broadcast_to(np.uint8(0), (2**20, 2**20)), 0, ValueError),
        (np.zeros((240, 320), np.uint8), float("nan"), ValueError),
        (np.zeros((240, 320), np.uint8), "now", TypeError),
    ],
)
def test_a_wrong_frame_is_refused_and_changes_nothing(film, picture, timestamp, kind):
    tracker = ninelight.Tracker(**film.options)
    with pytest.raises(kind):
        tracker.push(picture, timestamp)
    assert tracker.push(film.frames[0], 0) == pushed(film)[0]


def test_frames_may_change_size_and_time_may_run_backwards(film):
    tracker = ninelight.Tracker(**film.options)
    assert tracker.push(film.frames[0], 5)
    assert tracker.push(film.frames[1], -1e300)
    sizes = [(1, 1), (900, 3), (3, 900), (480, 640)] * 3
    assert [tracker.push(np.zeros(size, np.uint8), index) for index, size in enumerate(sizes)][-1] == []


def test_results_print_pickle_and_show(film):
    tracker = ninelight.Tracker(**film.options)
    [face] = tracker.push(film.frames[0], 0)
    assert repr(face).startswith("<Face 0: pitch ")
    assert (face.pose_Ry, face.position[2], face.sh[8]) == (face.angles[1], face["pose_Tz"], face["sh_8"])
    assert pickle.loads(pickle.dumps(face)).box.tolist() == face.box.tolist()
    drawn = tracker.draw(film.frames[0])
    assert repr(drawn) == "<Picture of 320x240>"
    assert (drawn != film.frames[0]).any(axis=2).mean() > 0.02
    assert np.array_equal(Image.open(io.BytesIO(drawn._repr_png_())), drawn)
    assert np.array_equal(tracker.draw(film.frames[0][..., ::-1], bgr=True)[..., ::-1], drawn)
    assert (type(drawn / 255), type(drawn.max())) == (np.ndarray, np.uint8)
