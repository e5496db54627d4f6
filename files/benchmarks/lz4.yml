---
title: LZ4 compression and decompression in memory, in one thread
experiment: compute
image: compute
packages: [lz4]
# The image's own programs and libraries, which are the same bytes in every guest.
setup: |
  head --bytes="$size" <(tar --create --sort=name --exclude=modules -C /usr . 2>/dev/null) >input
  [[ $(stat --format=%s input) == $(numfmt --from=iec "$size") ]] || { echo "the image has less than $size" >&2; exit 1; }
  sync
run: lz4 -q -b"$level" -i"$(printf %.0f "$seconds")" input 2>&1
parser: lz4
metrics:
  compress_rate: {better: higher}
  decompress_rate: {better: higher}
  ratio: {}
params: {size: 128M}
limit: 5m
cases:
  level-1: {params: {level: 1}}
  level-9: {params: {level: 9}}
profiles:
  smoke: {cases: [level-1], seconds: 1, params: {size: 2M}}
  quick: {cases: [level-1], seconds: 2}
  paper: {seconds: 10}
