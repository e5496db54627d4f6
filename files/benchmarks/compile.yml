---
title: Compiling the Linux kernel from Debian's source
experiment: compute
heavy: a 2.1 GB image
programs: [../programs/linux-source]
setup: |
  if [[ -d /opt/linux/$config ]]; then
    cp -a "/opt/linux/$config" build
  else
    make --silent -C /opt/linux/source O="$PWD/build" "$config"
  fi
  # The compiler is measured, not the first reading of the disk.
  [[ $preload == false ]] || tar --create -C /opt/linux source | wc --bytes
run: |
  TIMEFORMAT='built in %3R s'
  { time make --silent -C build -j "$LAB_VCPUS" "$target" >&3 2>&3; } 3>&2 2>&1
  [[ -s build/$product ]] || { echo "make did not produce $product" >&2; exit 1; }
metrics:
  time: {regex: '^built in (\S+) s$', unit: s, better: lower}
params: {preload: true}
limit: 4h
cases:
  one-object: {seconds: 5, params: {config: tinyconfig, target: lib/sort.o, product: lib/sort.o, preload: false}}
  tinyconfig: {seconds: 30, params: {config: tinyconfig, target: bzImage, product: arch/x86/boot/bzImage}}
  defconfig: {seconds: 4m, params: {config: defconfig, target: all, product: arch/x86/boot/bzImage}}
profiles:
  smoke: {cases: [one-object]}
  quick: {cases: [tinyconfig]}
  paper: {cases: [defconfig], sizes: [medium, large, xlarge]}
