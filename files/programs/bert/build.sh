#!/bin/bash
# cvmlab: build=python3-pip; run=python3 libstdc++6
# The controller has put the wheels of requirements.txt into wheels/.
packages=$DESTDIR$(python3 -c 'import site; print(site.getsitepackages()[0])')
pip install --quiet --no-index --find-links wheels --requirement requirements.txt --ignore-installed \
    --root-user-action ignore --target "$packages"
# Half of the files, and of the time that TensorFlow takes to load, serve only training and building.
rm -r "${packages:?}"/{bin,clang,keras,tensorboard,tensorflow/include}
install -D bert.py "$DESTDIR/usr/local/bin/bert"
