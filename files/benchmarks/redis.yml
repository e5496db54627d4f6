---
title: GET and SET in redis, under redis-benchmark
experiment: network
runs_on: client
image: servers
packages: [redis-server, openssl]
driver_packages: [redis-tools]
serve: |
  listen=(--port "$LAB_PORT")
  if [[ ${LAB_CERT-} ]]; then
    listen=(--port 0 --tls-port "$LAB_PORT" --tls-cert-file "$LAB_CERT" --tls-key-file "$LAB_KEY" --tls-auth-clients no)
  fi
  exec redis-server --bind "$LAB_ADDRESS" "${listen[@]}" --protected-mode no --save '' --tcp-backlog 4096
port: 6379
# Loads every key that redis-benchmark can ask for. The tool takes no duration, so a pilot finds how many requests
# fill the trial's seconds.
warm: |
  cat >tools.sh <<'END'
  ulimit -n hard
  server=(-h "$LAB_ADDRESS" -p "$LAB_PORT" ${LAB_CA:+--tls --cacert "$LAB_CA"})
  ask() { redis-cli -e "${server[@]}" "$@"; }
  bench() {
    redis-benchmark "${server[@]}" --csv -t "$command" -r "$keys" -d "$value" -c "$connections" -P "$pipeline" "$@"
  }
  END
  source tools.sh
  ask eval "local v = string.rep('x', ARGV[2])
    for i = 0, ARGV[1] - 1 do redis.call('set', string.format('key:%012d', i), v) end" 0 "$keys" "$value"
  batch=$((connections * pipeline))
  bench -n $((pilot > 4 * batch ? pilot : 4 * batch)) |
    awk -F '"' -v s="$seconds" -v b="$batch" '$4 + 0 > 0 { printf "%.0f\n", (int($4 * s / b) + 1) * b }' >requests
  ask config resetstat
run: |
  source tools.sh
  read -r count <requests
  if ((threads > 1)); then bench -n "$count" --threads "$threads"; else bench -n "$count"; fi
  ask info stats | awk -F : '{ n[$1] = $2 + 0 } END {
    print "errors=" n["total_error_replies"] + n["rejected_connections"]
    gets = n["keyspace_hits"] + n["keyspace_misses"]
    if (gets) print "hit_ratio=" 100 * n["keyspace_hits"] / gets
  }'
parser: redis-benchmark
metrics:
  throughput: {from: requests_rate, better: higher}
  latency_avg: {}
  latency_p50: {}
  latency_p99: {}
  latency_max: {}
  hit_ratio: {regex: '^hit_ratio=(\S+)', unit: "%", optional: true}
  errors: {regex: '^errors=(\S+)', unit: count}
# With threads, redis-benchmark notices its end up to 0.25 s late, which only a long trial can afford.
params: {threads: 8, connections: 800, pipeline: 40, keys: 1000000, value: 32, pilot: 2000000}
cases:
  get: {params: {command: get}}
  set: {params: {command: set}}
  tls-get: {tls: true, params: {command: get}}
  tls-set: {tls: true, params: {command: set}}
profiles:
  smoke: {cases: [set, tls-get], seconds: 1, params: {threads: 1, connections: 4, keys: 1000, pilot: 2000}}
  quick: {seconds: 3, params: {threads: 1, connections: 32, keys: 10000, pilot: 50000}}
  paper: {seconds: 30, devices: [plain, vhost]}
