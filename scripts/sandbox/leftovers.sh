# shellcheck shell=bash
# Finds what belongs to this sandbox, without relying on records that an interrupted `up` may not have written.

# systemd reads a hyphen in a slice's name as nesting.
SLICE=${CVMLAB_SANDBOX//-/_}_sandbox.slice

has_systemd() { [[ -d /run/systemd/system ]]; }

cgroup_root() { findmnt -n -t cgroup2 -o TARGET | head -n 1; }

sandbox_cgroups() { find /sys/fs/cgroup -maxdepth 2 -type d -name "$SLICE" 2>/dev/null || true; }

# end_processes COMMAND...: kills the processes whose ids the command prints, until there is none.
end_processes() {
  local pids deadline=$((SECONDS + 30))
  while mapfile -t pids < <("$@") && ((${#pids[@]})); do
    ((SECONDS < deadline)) || die "these processes of the sandbox do not end: ${pids[*]}"
    kill -KILL "${pids[@]}" 2>/dev/null || true
    sleep 0.1
  done
}

processes_of_up() { grep -lsxzF "CVMLAB_UP=$CVMLAB_SANDBOX" /proc/[0-9]*/environ | cut -d/ -f3; }

end_processes_of_up() { end_processes processes_of_up; }
