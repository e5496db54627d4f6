---
title: Block I/O on the test disk
experiment: storage
devices: storage
image: storage
packages: [fio, dmsetup]
# Any other engine, or buffered I/O, would quietly work at a depth of 1.
run: |
  case $engine in
  libaio) more=() ;;
  io_uring) more=(--fixedbufs="$fixedbufs" --registerfiles=1 --hipri="$LAB_DISK_POLLED" --sqthread_poll="$sqpoll") ;;
  *) echo "engine must be libaio or io_uring, not $engine" >&2 && exit 1 ;;
  esac
  exec fio --output-format=json --name=job --filename="$LAB_DISK" --allow_file_create=0 --ioengine="$engine" \
    "${more[@]}" --direct=1 --thread --norandommap --randrepeat=0 --group_reporting \
    --time_based --ramp_time="$ramp" --runtime="$(awk -v s="$seconds" 'BEGIN { printf "%d", s * 1000 }')ms" \
    --rw="$pattern" --rwmixread="$reads" --bs="$block" --iodepth="$depth" --numjobs="$jobs"
parser: fio
metrics:
  iops: {better: higher}
  bandwidth: {from: bw}
  latency: {from: lat_mean}
  read_iops: {optional: true}
  write_iops: {optional: true}
  "*_clat_p99": {optional: true}
  depth_reached: {}
params: {jobs: 4, reads: 50, ramp: 2, fixedbufs: 1, sqpoll: 0}
cases:
  lat-read:
    metrics: &latency
      latency: {from: lat_mean, better: lower}
      iops: {}
      "*_clat_p50": {optional: true}
      "*_clat_p99": {optional: true}
    params: {engine: libaio, pattern: read, block: 4k, depth: 1, jobs: 1}
  lat-write:
    metrics: *latency
    params: {engine: libaio, pattern: write, block: 4k, depth: 1, jobs: 1}
  lat-randread:
    metrics: *latency
    params: {engine: libaio, pattern: randread, block: 4k, depth: 1, jobs: 1}
  lat-randwrite:
    metrics: *latency
    params: {engine: libaio, pattern: randwrite, block: 4k, depth: 1, jobs: 1}
  bw-read:
    metrics: &bandwidth
      bandwidth: {from: bw, better: higher}
      latency: {from: lat_mean}
      depth_reached: {}
    params: {engine: libaio, pattern: read, block: 128k, depth: 128}
  bw-write:
    metrics: *bandwidth
    params: {engine: libaio, pattern: write, block: 128k, depth: 128}
  iops-randread:
    params: {engine: libaio, pattern: randread, block: 4k, depth: 32}
  iops-randwrite:
    params: {engine: libaio, pattern: randwrite, block: 4k, depth: 32}
  iops-mixread:
    params: {engine: libaio, pattern: randrw, reads: 70, block: 4k, depth: 32}
  iops-mixwrite:
    params: {engine: libaio, pattern: randrw, reads: 30, block: 4k, depth: 32}
  # Yan et al. do not say how many jobs they ran.
  mixed-75:
    params: {engine: libaio, pattern: randrw, reads: 75, block: 4k, depth: 128, jobs: 1}
  uring-lat-randread:
    metrics: *latency
    params: {engine: io_uring, pattern: randread, block: 4k, depth: 1, jobs: 1}
  uring-bw-read:
    metrics: *bandwidth
    params: {engine: io_uring, pattern: read, block: 128k, depth: 128}
  uring-iops-randread:
    params: {engine: io_uring, pattern: randread, block: 4k, depth: 32}
profiles:
  # Four jobs would fill a tiny guest's 64 MiB of bounce buffers, and a container may not lock fixed buffers.
  smoke: {seconds: 0.5, params: {jobs: 1, ramp: 0, fixedbufs: 0}}
  quick: {cases: [lat-randread, lat-randwrite, bw-read, bw-write, iops-randread, iops-randwrite, mixed-75], seconds: 5}
  paper: {seconds: 30, params: {ramp: 20}}
