"""Life in a process with other threads, signals, forks and libraries."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ninelight
from _ninelight import native

# Only a hang takes this long.
TIMEOUT = 120


def output_of(process):
    output, errors = process.communicate(timeout=TIMEOUT)
    assert process.returncode == 0, errors
    return output, errors


def test_threads_take_turns_on_one_tracker(film):
    tracker = ninelight.Tracker(**film.options)
    with ThreadPoolExecutor(4) as threads:
        results = threads.map(lambda index: tracker.push(film.frames[0], index / 30), range(20))
    assert sorted(faces[0].frame for faces in results) == list(range(1, 21))


def test_other_threads_run_during_a_push(film):
    tracker, go, ran = ninelight.Tracker(**film.options), threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    other.start()
    # The interpreter then switches only where the lock is given up.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.set()
        for frame in film.frames:
            tracker.push(frame, 0)
        assert ran
    finally:
        sys.setswitchinterval(interval)


def test_progress_shows_and_ctrl_c_keeps_what_was_tracked(script):
    process = script("""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        endless = f"camera:movie={video}:loop=0,setpts=N/30/TB"
        try:
            ninelight.track(endless, camera_driver="lavfi", progress=True, **options)
        except KeyboardInterrupt as stop:
            print(stop.partial["success"][0], ninelight.track(video, **options)["success"].sum())
    """)
    assert "tracking" in process.stderr.read(12)
    process.send_signal(signal.SIGINT)
    assert output_of(process)[0] == "1 16\n"


def test_ctrl_c_ends_the_wait_for_a_silent_input(script):
    process = script("""
        import os, signal
        os.mkfifo("pipe")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        try:
            ninelight.track("pipe", **options)
        except KeyboardInterrupt as stop:
            print(stop.partial)
    """)
    assert output_of(process)[0] == "{}\n"


def test_a_fork_works_before_any_use_and_is_told_the_remedy_after(script):
    process = script("""
        import os, sys
        def in_child(work):
            if os.fork() == 0:
                try:
                    print(work())
                except ninelight.Error as error:
                    print("spawn" in str(error))
                sys.exit()
            assert os.wait()[1] == 0
        count = lambda: ninelight.track(video, **options)["success"].sum()
        in_child(count)
        tracker, stream = ninelight.Tracker(**options), ninelight.stream(video, **options)
        tracker.push(frames[0], 0), next(stream)
        for work in count, lambda: tracker.push(frames[1], 1), lambda: next(stream):
            in_child(work)
        print(len(tracker.push(frames[1], 1)), len(list(stream)))
    """)
    assert output_of(process)[0] == "16\nTrue\nTrue\nTrue\n1 15\n"


def test_the_interpreter_ends_cleanly_with_work_under_way(script):
    process = script("""
        tracker, stream = ninelight.Tracker(**options), ninelight.stream(video, **options)
        tracker.push(frames[0], 0), next(stream)
        unread = ninelight.stream(video, adapter="gl", **options)
    """)
    assert output_of(process) == ("", "")


def test_ffmpeg_keeps_its_log_and_the_environment_is_left_alone(script):
    process = script("""
        import ctypes, ctypes.util, subprocess
        before = subprocess.check_output("env")
        ninelight.track(video, overlay="a.mp4", **options)
        ctypes.CDLL(ctypes.util.find_library("avutil")).av_log(None, 16, b"theirs")
        assert subprocess.check_output("env") == before
    """)
    assert output_of(process) == ("", "theirs")


def test_opencv_and_pyav_decode_in_the_same_process(script):
    process = script("""
        import av, cv2
        first = ninelight.track(video, **options)["success"].sum()
        tracker, decoded = ninelight.Tracker(**options), av.open(video).decode(video=0)
        found = sum(len(tracker.push(frame.to_ndarray(format="rgb24"), frame.time)) for frame in decoded)
        print(first, found, cv2.VideoCapture(video).read()[0])
    """)
    assert output_of(process)[0] == "16 16 True\n"


def test_a_missing_driver_names_the_remedy(script):
    no_drivers = {"VK_ICD_FILENAMES": os.devnull, "__EGL_VENDOR_LIBRARY_FILENAMES": os.devnull}
    process = script("\n        ninelight.Tracker(**options)", env=os.environ | no_drivers)
    assert "ninelight.Error: no graphics adapter" in (errors := process.communicate(timeout=TIMEOUT)[1])
    assert "apt install mesa-vulkan-drivers" in errors


def test_a_missing_library_names_the_remedy(tmp_path):
    (tmp_path / "_ninelight").mkdir()
    module = Path(native.__file__)
    (tmp_path / "_ninelight/__init__.py").write_bytes(module.with_name("__init__.py").read_bytes())
    (tmp_path / "_ninelight" / module.name).write_bytes(module.read_bytes().replace(b"libavcodec.so", b"libavcodex.so"))
    ended = subprocess.run([sys.executable, "-c", "import ninelight"], cwd=tmp_path, capture_output=True, text=True)
    assert all(words in ended.stderr.splitlines()[-1] for words in ("ImportError", "libavcodex", "apt install ffmpeg"))


def test_the_command_has_its_status_and_starts_itself_again(command):
    assert command("--version") == f"ninelight {ninelight.__version__}\n"
    assert command("adapters").startswith(f"0: {ninelight.adapters()[0]}\n")
    assert "sums" in command("bench", "--workload=sums", "--size=320x240", "--seconds=0", "--adapter=0")
    with pytest.raises(subprocess.CalledProcessError, match="status 2"):
        command("track")
