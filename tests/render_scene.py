"""Imports a scene as the documentation says, and renders its heads and then a white sphere in some frames.

blender --background --factory-startup --python render_scene.py -- SCENE.glb FRAME_RATE FRAME...
"""

import sys

import bpy

path, frame_rate, *frames = sys.argv[sys.argv.index("--") + 1 :]
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
scene.render.fps = int(frame_rate)
bpy.ops.import_scene.gltf(filepath=path, import_shading="SMOOTH")
scene.camera = scene.objects["Camera"]
scene.render.resolution_x, scene.render.resolution_y = scene.camera["width"] // 2, scene.camera["height"] // 2
scene.render.engine, scene.render.film_transparent = "CYCLES", True
scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 24, 0, False
scene.view_settings.view_transform = "Standard"

head = scene.objects["Head 0"]
bpy.ops.mesh.primitive_uv_sphere_add(radius=0.1, location=(0, 0.7, 0))
sphere = bpy.context.object
bpy.ops.object.shade_smooth()
for frame in frames:
    scene.frame_set(int(frame) - 1)
    print("jawOpen", frame, head.data.shape_keys.key_blocks["jawOpen"].value)
    for name, hidden in (("head", sphere), ("sphere", head)):
        head.hide_render, sphere.hide_render = hidden is head, hidden is sphere
        scene.render.filepath = f"{path}.{name}.{frame}.png"
        bpy.ops.render.render(write_still=True)
