---
title: TCP and UDP throughput into the guest
experiment: network
runs_on: client
image: base
packages: [iperf3]
driver_packages: [iperf3]
serve: iperf3 --server --bind "$LAB_ADDRESS" --port "$LAB_PORT" --interval 0
port: 7175
run: >-
  iperf3 --client "$LAB_ADDRESS" --port "$LAB_PORT" --json --connect-timeout 10000
  --udp --bitrate "$bitrate" --length "$length" --parallel "$streams" --time "$seconds"
parser: iperf3
# An unlimited UDP sender outruns any guest, so only what arrived is throughput.
metrics:
  throughput: {from: received_rate, better: higher}
  sent_rate: {}
  loss: {}
  jitter: {}
params: {streams: 8, bitrate: 0}
cases:
  tcp-128K:
    run: >-
      iperf3 --client "$LAB_ADDRESS" --port "$LAB_PORT" --json --connect-timeout 10000
      --bitrate "$bitrate" --length "$length" --parallel "$streams" --time "$seconds"
    metrics:
      throughput: {from: received_rate, better: higher}
      retransmits: {optional: true}
    params: {length: 128K, streams: 32}
  udp-64: {params: {length: 64}}
  udp-128: {params: {length: 128}}
  udp-256: {params: {length: 256}}
  udp-512: {params: {length: 512}}
  udp-1024: {params: {length: 1024}}
  udp-1460: {params: {length: 1460}}
profiles:
  smoke: {cases: [tcp-128K, udp-1460], seconds: 1}
  quick: {cases: [tcp-128K, udp-64, udp-1460], seconds: 3}
  paper: {seconds: 10, devices: [plain, vhost, mq, vhost+mq]}
