<?xml version="1.0"?>
<opencv_storage>
<calibration_time>"Mon 05 Jan 2026 10:00:00"</calibration_time>
<image_width>240</image_width>
<image_height>180</image_height>
<camera_matrix type_id="opencv-matrix">
  <rows>3</rows>
  <cols>3</cols>
  <dt>d</dt>
  <data>
    400. 0. 112. 0. 410. 95. 0. 0. 1.</data></camera_matrix>
<distortion_coefficients type_id="opencv-matrix">
  <rows>1</rows>
  <cols>12</cols>
  <dt>d</dt>
  <data>
    -0.29999999999999999 0.10000000000000001 0.0040000000000000001
    -0.0060000000000000001 0.02 0.01 0.029999999999999999 -0.02 0.001
    0.002 -0.0030000000000000001 0.0040000000000000001</data></distortion_coefficients>
<avg_reprojection_error>0.20000000000000001</avg_reprojection_error>
</opencv_storage>
