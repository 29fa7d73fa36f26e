%YAML:1.0
---
calibration_time: "Mon 05 Jan 2026 10:00:00"
image_width: 240
image_height: 180
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 400., 0., 112., 0., 410., 95., 0., 0., 1. ]
distortion_coefficients: !!opencv-matrix
   rows: 1
   cols: 12
   dt: d
   data: [ -0.29999999999999999, 0.10000000000000001,
       0.0040000000000000001, -0.0060000000000000001, 0.02, 0.01,
       0.029999999999999999, -0.02, 0.001, 0.002, -0.0030000000000000001,
       0.0040000000000000001 ]
avg_reprojection_error: 0.20000000000000001
