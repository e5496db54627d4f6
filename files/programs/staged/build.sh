#!/bin/bash
install -D staged.sh "$DESTDIR/usr/local/bin/staged"
