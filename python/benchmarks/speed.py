"""python python/benchmarks/speed.py CLIP: times the package beside the command and MediaPipe 0.10.14's Face Mesh."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import mediapipe  # type: ignore[import-not-found]

import ninelight

RUNS = 3


def clocks() -> tuple[float, float]:
    return time.perf_counter(), sum(os.times()[:4])


def compare(works: dict[str, Callable[[], object]], frames: int) -> None:
    """Run the works in turns, and print their medians."""
    spent: dict[str, list[list[float]]] = {name: [] for name in works}
    for name, work in list(works.items()) * RUNS:
        before = clocks()
        work()
        spent[name].append([end - start for start, end in zip(before, clocks(), strict=True)])
    for name, runs in spent.items():
        wall, cpu = map(statistics.median, zip(*runs, strict=True))
        print(f"{name:32} {frames / wall:6.0f} fps, {1000 * cpu / frames:.2f} ms of CPU a frame")


def main(clip: str) -> None:
    capture, pictures = cv2.VideoCapture(clip), []
    while (picture := capture.read()[1]) is not None:
        pictures.append(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
    rate = capture.get(cv2.CAP_PROP_FPS)

    def push() -> None:
        tracker = ninelight.Tracker()
        for index, picture in enumerate(pictures):
            tracker.push(picture, index / rate)

    def face_mesh() -> None:
        with mediapipe.solutions.face_mesh.FaceMesh() as mesh:
            for picture in pictures:
                mesh.process(picture)

    command = [str(Path(sys.executable).with_name("ninelight")), "track", clip]
    works: dict[str, Callable[[], object]] = {
        "ninelight track": lambda: subprocess.run(command, capture_output=True, check=True),
        "ninelight.track": lambda: ninelight.track(clip),
        "Tracker.push, decoded before": push,
        "Face Mesh, decoded before": face_mesh,
    }
    compare(works, len(pictures))


if __name__ == "__main__":
    main(sys.argv[1])
