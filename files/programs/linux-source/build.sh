#!/bin/bash
# cvmlab: build=linux-source xz-utils make flex bison bc
# cvmlab: run=gcc libc6-dev make flex bison bc cpio perl xz-utils libelf-dev libssl-dev openssl
# Unpacks Debian's kernel source, and configures the smallest kernel: both would take minutes in an emulated guest.
# The build folder records the source's path, so this is done in the place that both have in the image.
mkdir -p /opt/linux/source
tar --extract --strip-components=1 --use-compress-program='xz -T0' --file /usr/src/linux-source-*.tar.xz -C /opt/linux/source
make --silent -C /opt/linux/source O=/opt/linux/tinyconfig tinyconfig
make --silent -C /opt/linux/tinyconfig -j "$(nproc)" prepare
mkdir "$DESTDIR/opt"
mv /opt/linux "$DESTDIR/opt/"
