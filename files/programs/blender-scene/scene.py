"""blender --background --python scene.py -- WIDTH SAMPLES THREADS: renders 25 spheres with Cycles, and times it."""

import sys
import time
from array import array
from pathlib import Path

import bpy

# The picture's mean red, green and blue, from Blender 4.3. Size and samples move them by less than the tolerance.
EXPECTED = (0.507, 0.425, 0.437)
TOLERANCE = 0.03


def paint(colour, **inputs):
    material = bpy.data.materials.new("material")
    material.use_nodes = True
    shader = material.node_tree.nodes["Principled BSDF"]
    for name, value in {"Base Color": (*colour, 1), **inputs}.items():
        shader.inputs[name].default_value = value
    bpy.context.object.data.materials.append(material)


def build():
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.object.delete()
    bpy.ops.mesh.primitive_plane_add(size=40)
    paint((0.5, 0.4, 0.2))
    surfaces = ({"Roughness": 0.8}, {"Metallic": 1, "Roughness": 0.15}, {"Transmission Weight": 1, "Roughness": 0})
    for index in range(25):
        row, column = divmod(index, 5)
        bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3, radius=0.9, location=(2 * column - 4, 2 * row - 4, 0.9))
        bpy.ops.object.shade_smooth()
        paint((0.2 + 0.2 * row, 0.3, 1 - 0.2 * column), **surfaces[index % 3])
    bpy.ops.object.light_add(type="AREA", radius=4, location=(2, -3, 10))
    bpy.context.object.data.energy = 2000
    bpy.ops.object.camera_add(location=(0, -12, 10), rotation=(0.87, 0, 0))
    bpy.context.scene.camera = bpy.context.object


def main():
    width, samples, threads = map(int, sys.argv[sys.argv.index("--") + 1 :])
    build()
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    scene.render.resolution_x, scene.render.resolution_y = width, width * 3 // 4
    scene.render.threads_mode, scene.render.threads = "FIXED", threads
    scene.view_settings.view_transform = "Standard"
    scene.cycles.samples = samples
    scene.cycles.use_adaptive_sampling = False  # the same work in every run
    scene.cycles.use_denoising = False  # Debian's build has no denoiser

    print("\nready", flush=True)  # see staged.sh
    sys.stdin.readline()
    start = time.perf_counter()
    bpy.ops.render.render()
    elapsed = time.perf_counter() - start

    picture = str(Path("picture.png").absolute())
    bpy.data.images["Render Result"].save_render(picture)
    pixels = array("f", bpy.data.images.load(picture).pixels[:])
    means = [sum(pixels[channel::4]) * 4 / len(pixels) for channel in range(3)]
    if not all(abs(mean - known) <= TOLERANCE for mean, known in zip(means, EXPECTED, strict=True)):
        sys.exit(f"the picture is wrong: its mean colour is {means}, not {EXPECTED}")
    print(f"\nrendered in {elapsed:.6f} s")


main()
