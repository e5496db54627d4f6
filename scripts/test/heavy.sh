# shellcheck shell=bash
# The memory and compute benchmarks in guests. Downloads TensorFlow and a small model, and needs about 15 GB of disk.
source scripts/common.sh
source scripts/sandbox/control.sh

need_provisioned_sandbox
pytest -v tests/heavy "$@"
