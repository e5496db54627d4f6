# shellcheck shell=bash
source scripts/common.sh
source scripts/venv.sh

./lab up
enter_venv
# iperf3's 32 streams swamp an emulated guest: they prolong each trial, and hide what bounce buffers cost.
exec ansible-playbook -i inventories/sandbox playbooks/network.yml -l tdx1 \
  -e lab_profile=quick -e lab_rounds=3 -e lab_variants=vm,vm+swiotlb \
  -e lab_cases=ping/64,iperf3/tcp-128K,iperf3/udp-1460 \
  -e '{"lab_params": {"iperf3": {"seconds": 1, "streams": 2}, "ping": {"count": 10, "seconds": 1}}}' "$@"
