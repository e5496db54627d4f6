---
title: tinymembench's copies, fills and random reads, in buffers of 32 and 64 MB
experiment: memory
image: memory
packages: [tinymembench]
parser: tinymembench
cases:
  # It has no options, so it is ended once it has printed the two figures that the papers use.
  memcpy-memset:
    run: |
      exec 3< <(exec stdbuf -oL tinymembench)
      sed -u '/standard memset/q' <&3
      kill $!
    metrics:
      memcpy: {better: higher}
      memset: {better: higher}
    seconds: 80
  all:
    run: tinymembench
    metrics:
      memcpy: {better: higher}
      memset: {better: higher}
      latency_64MiB: {better: lower}
      "*": {}
    seconds: 300
    limit: 30m
profiles:
  smoke: {cases: []}
  quick: {cases: [memcpy-memset]}
  paper: {cases: [all]}
