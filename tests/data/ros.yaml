image_width: 240
image_height: 180
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [400.     ,   0.     , 112.     ,
           0.     , 410.     ,  95.     ,
           0.     ,   0.     ,   1.     ]
distortion_model: equidistant
distortion_coefficients:
  rows: 1
  cols: 4
  data: [-0.300000, 0.100000, 0.004000, -0.006000]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1., 0., 0., 0., 1., 0., 0., 0., 1.]
projection_matrix:
  rows: 3
  cols: 4
  data: [380., 0., 110., 0., 0., 390., 94., 0., 0., 0., 1., 0.]
