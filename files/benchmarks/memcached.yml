---
title: GET and SET in memcached, under mcload
experiment: network
runs_on: client
image: servers
packages: [memcached, openssl]
driver_programs: [../programs/mcload.c]
serve: >-
  exec memcached --user nobody --listen "$LAB_ADDRESS" --port "$LAB_PORT" --threads "$LAB_VCPUS"
  --memory-limit $((LAB_MEMORY >> 21)) --conn-limit 16384
  ${LAB_CERT:+--enable-ssl --extended "ssl_chain_cert=$LAB_CERT,ssl_key=$LAB_KEY"}
port: 11211
warm: mcload -p "$LAB_PORT" ${LAB_CA:+-a "$LAB_CA"} -k "$keys" -v "$value" -c 4 -d 100 load "$LAB_ADDRESS"
run: >-
  mcload -p "$LAB_PORT" ${LAB_CA:+-a "$LAB_CA"} -k "$keys" -v "$value"
  -t "$threads" -c "$connections" -d "$pipeline" -s "$seconds" "$command" "$LAB_ADDRESS"
metrics:
  throughput: {json: rate, unit: 1/s, better: higher}
  latency_avg: {json: latency.avg, unit: s}
  latency_p50: {json: latency.p50, unit: s}
  latency_p99: {json: latency.p99, unit: s}
  latency_p99.9: {json: latency.p999, unit: s}
  latency_max: {json: latency.max, unit: s}
  hit_ratio: {json: hit_ratio, unit: "%", optional: true}
  errors: {json: errors, unit: count}
# As in memtier_benchmark, `connections` is for each thread.
params: {threads: 8, connections: 100, pipeline: 40, keys: 1000000, value: 32}
cases:
  get: {params: {command: get}}
  set: {params: {command: set}}
  tls-get: {tls: true, params: {command: get}}
  tls-set: {tls: true, params: {command: set}}
profiles:
  smoke: {cases: [get, tls-set], seconds: 1, params: {threads: 1, connections: 4, keys: 1000}}
  quick: {seconds: 3, params: {threads: 4, connections: 8, keys: 10000}}
  paper: {seconds: 30, devices: [plain, vhost]}
