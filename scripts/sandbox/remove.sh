# shellcheck shell=bash
# As root. The sandbox's mounts and namespaces have no names outside it, so they end with its processes.
source scripts/common.sh
source scripts/sandbox/leftovers.sh
source scripts/sandbox/services.sh

end_processes_of_up
stop_services

if [[ -e $STATE ]]; then
  [[ -e $STATE/lock ]] || rmdir "$STATE" 2>/dev/null || die "$STATE was not made by ./lab up, so it stays."
  mounted=$(findmnt -rn -o TARGET | grep "^$STATE/" || true)
  [[ -z $mounted ]] || die "something else is mounted inside the sandbox. Unmount it first: $mounted"
  # The lock goes last: it is what tells the next `down` that the folder is ours.
  [[ ! -e $STATE ]] || find "$STATE" -xdev -mindepth 1 ! -path "$STATE/lock" -delete
  rm -rf "$STATE"
fi
