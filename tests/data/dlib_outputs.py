"""Print dlib's own outputs for two patterns: dlib_outputs.py NETWORK.dat > dlib_outputs.txt"""

import sys

import dlib
import numpy as np

model = dlib.face_recognition_model_v1(sys.argv[1])
y, x, channel = np.indices((150, 150, 3))
for k in (1, 3):
    pattern = (x * (k + channel) + y * y * k // 40 + x * y // 50) % 256
    print(*(f"{value:.7f}" for value in model.compute_face_descriptor(pattern.astype(np.uint8))))
