---
title: Round-trip time
experiment: network
runs_on: client
image: base
driver_packages: [iputils-ping]
# The first packets pay for ARP and cold caches. Misono et al. drop three.
warm: ping -n -q -c 3 -i 0.1 -W 2 -s "$size" "$LAB_ADDRESS"
run: ping -n -c "$count" -i "$interval" -W 2 -s "$size" "$LAB_ADDRESS"
parser: ping
metrics:
  rtt_avg: {better: lower}
  rtt_median: {optional: true}
  rtt_min: {}
  rtt_max: {}
  loss: {}
params: {count: 30, interval: 0.1}
seconds: 3
# A case's name is its payload in bytes, without the ICMP header.
cases:
  "64": {params: {size: 64}}
  "128": {params: {size: 128}}
  "256": {params: {size: 256}}
  "512": {params: {size: 512}}
  "1024": {params: {size: 1024}}
profiles:
  smoke: {cases: ["64"], params: {count: 10}, seconds: 1}
  quick: {cases: ["64", "1024"]}
  paper: {devices: [plain, vhost]}
