# shellcheck shell=bash
# machine.sh start OWNER FROM | stop | save | reset, as root: the emulated host's power and its saved state.
source scripts/common.sh
source scripts/sandbox/leftovers.sh
source scripts/sandbox/services.sh

DISKS=$STATE/kvm/disks
SOCKETS=$STATE/sockets/kvm1

monitor() { printf '%s\n' "$@" | socat -t 1 - "UNIX-CONNECT:$SOCKETS/monitor"; }

stop() {
  ! has_systemd || systemctl stop "$(service_unit kvm1)" 2>/dev/null || true
  remove_cgroup "$(service_cgroup kvm1)"
}

start() {
  stop
  mkdir -p "$SOCKETS"
  : >"$STATE/logs/kvm1.log"
  start_service kvm1 unshare --mount --net bash "$PWD/scripts/kvm/qemu.sh" "$STATE" "$@"
}

# Memory is saved with the disk, so that a start takes seconds.
save() {
  rm -f "$STATE/kvm-provisioned" "$DISKS"/provisioned.*
  monitor 'migrate_set_parameter max-bandwidth 10G' 'migrate -d file:/mnt/provisioned.memory' >/dev/null
  for _ in {1..300}; do
    if [[ $(monitor 'info status') == *postmigrate* ]]; then
      stop
      mv "$DISKS/live.qcow2" "$DISKS/provisioned.qcow2"
      touch "$STATE/kvm-provisioned"
      return
    fi
    sleep 0.5
  done
  die "the emulated host could not be saved: $(monitor 'info migrate')"
}

case $1 in
  start) start "${@:2}" ;;
  stop) stop ;;
  save) save ;;
  reset) monitor system_reset >/dev/null ;;
esac
