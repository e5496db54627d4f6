---
title: Rendering a generated scene with Blender's Cycles
experiment: compute
heavy: a 1.2 GB image
programs: [../programs/blender-scene, ../programs/staged]
warm: >-
  staged start blender --background --factory-startup -noaudio --python-exit-code 1
  --python /usr/local/lib/cvmlab/scene.py -- "$width" "$samples" "$LAB_VCPUS"
run: staged finish
metrics:
  time: {regex: '^rendered in (\S+) s$', unit: s, better: lower}
cases:
  spheres: {}
limit: 1h
profiles:
  smoke: {seconds: 5, params: {width: 32, samples: 8}}
  quick: {seconds: 10, params: {width: 640, samples: 32}}
  paper: {seconds: 60, params: {width: 640, samples: 256}, sizes: [small, medium, large, xlarge]}
