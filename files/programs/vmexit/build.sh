# shellcheck shell=bash
# cvmlab: build=make linux-headers-cloud-amd64
echo 'obj-m := cvmlab_exit.o' >Kbuild
make -C "/lib/modules/$KERNEL_RELEASE/build" M="$PWD" modules
strip --strip-debug cvmlab_exit.ko
install -D -m 644 cvmlab_exit.ko "$DESTDIR/lib/modules/$KERNEL_RELEASE/extra/cvmlab_exit.ko"
