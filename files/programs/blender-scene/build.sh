#!/bin/bash
# cvmlab: run=blender
install -D -m 644 scene.py "$DESTDIR/usr/local/lib/cvmlab/scene.py"
