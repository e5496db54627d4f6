#!/bin/bash
# cvmlab: source=sqlite3; build=libsqlite3-dev; run=libsqlite3-0
# Linked with Debian's library: SQLITE_DIRECT_OVERFLOW_READ, which kvtest asks for, is the default since 3.45.
mkdir -p "$DESTDIR/usr/local/bin"
gcc -O2 -o "$DESTDIR/usr/local/bin/kvtest" sqlite3/test/kvtest.c -lsqlite3
