---
title: 7-Zip's LZMA benchmark in one thread per vCPU
experiment: compute
image: compute
packages: [7zip]
# The dictionary doubles from 2^22 bytes, or from this size if it is smaller, up to 2^dictionary.
run: 7z b -mmt="$LAB_VCPUS" -md="$dictionary"
parser: 7zip
metrics:
  total_rating: {better: higher}
  compress_rating: {better: higher}
  decompress_rating: {better: higher}
cases:
  lzma: {}
limit: 15m
profiles:
  smoke: {seconds: 15, params: {dictionary: 18}}
  quick: {seconds: 15, params: {dictionary: 22}}
  paper: {seconds: 45, params: {dictionary: 25}, sizes: [small, medium, large, xlarge]}
