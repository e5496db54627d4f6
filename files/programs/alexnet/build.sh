#!/bin/bash
# cvmlab: run=python3-torch python3-torchvision
install -D alexnet.py "$DESTDIR/usr/local/bin/alexnet"
