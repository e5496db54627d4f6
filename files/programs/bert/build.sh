#!/bin/bash
# cvmlab: build=python3-pip; run=python3 libstdc++6
# The controller has put the wheels of requirements.txt into wheels/.
packages=$DESTDIR$(python3 -c 'import site; print(site.getsitepackages()[0])')
pip install --quiet --no-index --find-links wheels --requirement requirements.txt --ignore-installed \
    --root-user-action ignore --target "$packages"
# Only for building and for TensorBoard, and half of the files.
rm -r "${packages:?}"/{bin,clang,tensorflow/include}
install -D bert.py "$DESTDIR/usr/local/bin/bert"
