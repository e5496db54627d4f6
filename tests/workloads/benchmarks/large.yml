---
# The test puts app and large.bin beside a copy of this file.
container: ./app
data: {large: large.bin}
tls: true
service: |
  [[ $(<"$LAB_KEY") == *"PRIVATE KEY"* ]]
  cat "$LAB_CERT" >/srv/www/certificate
  exec entrypoint
port: 80
run: |
  wget -q -O served.crt "http://127.0.0.1:$LAB_PORT/certificate"
  busybox dd "if=$DATA_LARGE" bs=1M skip=4096 status=none
fetch: [served.crt]
metrics:
  last: {regex: '^(\d+)$', unit: count, better: higher}
seconds: 1
