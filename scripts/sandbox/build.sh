# shellcheck shell=bash
# Makes the machines' file trees: a bare Debian 13 with SSH, sudo and Python, as a fresh server would be.

SUITE=trixie
LOGIN=lab

bootstrap() {
  local tree=$1 mirror keyring=/usr/share/keyrings/debian-archive-keyring.gpg
  mirror=$(machine_mirror)
  apt_settings "$mirror" >"$STATE/apt.conf"
  # In namespaces of its own, mmdebstrap's mounts and children cannot outlive it.
  # Hooks and not --dpkgopt, with which it would start a Python filter for each package that it extracts.
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child --mount-proc \
    mmdebstrap --mode=root --variant=apt --keyring="$keyring" --aptopt="$STATE/apt.conf" --skip=cleanup/apt/lists \
    --setup-hook='install -D -m 644 scripts/sandbox/dpkg.cfg "$1/etc/dpkg/dpkg.cfg.d/sandbox"' \
    --extract-hook='for part in doc info locale man; do rm -rf "$1/usr/share/$part/"*; done' \
    --include=systemd,systemd-sysv,dbus,openssh-server,sudo,python3,python3-apt,iproute2,procps,ca-certificates \
    "$SUITE" "$tree" ${mirror:+"$mirror"} </dev/null 2>&1 9>&- | tee "$STATE/logs/build.log" |
    sed -un '/-hook in shell/d; s/^I: /    /p' ||
    die "building Debian failed: $(tail -n 15 "$STATE/logs/build.log")"
}

configure_apt() {
  local tree=$1 mirror way host
  mirror=$(awk '$1 == "deb" { for (i = 2; i <= NF; i++) if ($i ~ /^https?:/) { print $i; exit } }' "$tree/etc/apt/sources.list")
  printf 'deb %s %s main\n' "$mirror" "$SUITE" "$mirror" "$SUITE-backports" >"$tree/etc/apt/sources.list"
  [[ $mirror != https:* ]] || cp /etc/ssl/certs/ca-certificates.crt "$tree/etc/ssl/certs/"
  way=$(way_out "$mirror")
  host=$(url_host "$way")
  echo "$host:$(url_port "$way")" >"$STATE/way-out"

  # Inside, the mirror or proxy keeps its name and port, so every program finds it without a setting.
  local address=127.0.0.1
  echo "127.0.0.1 localhost" >"$tree/etc/hosts"
  if [[ $host =~ ^[0-9.]+$ ]]; then address=$host; else echo "$address $host" >>"$tree/etc/hosts"; fi
  mkdir -p "$tree/etc/systemd/system/sandbox-apt.socket.d"
  printf '[Socket]\nListenStream=%s\nExecStartPre=ip address replace %s dev lo\n' "$address:$(url_port "$way")" \
    "$address/$([[ $address == 127.* ]] && echo 8 || echo 32)" >"$tree/etc/systemd/system/sandbox-apt.socket.d/address.conf"
  : >"$tree/etc/resolv.conf"
}

configure_system() {
  local tree=$1
  cp -r --no-preserve=all scripts/sandbox/tree/. "$tree/"
  systemctl --quiet --root="$tree" enable sandbox-ssh.socket sandbox-apt.socket
  # The kernel is this machine's, and timers would disturb measurements.
  systemctl --quiet --root="$tree" mask systemd-{sysctl,binfmt,modules-load,pstore}.service proc-sys-fs-binfmt_misc.automount \
    console-getty.service timers.target
  # /dev/kvm alone proves nothing: some virtual machines have one that does not work.
  if grep -qwE 'vmx|svm' /proc/cpuinfo && [[ -c /dev/kvm ]]; then
    echo 'c /dev/kvm 0660 root kvm - 10:232' >"$tree/etc/tmpfiles.d/sandbox-kvm.conf"
  fi
}

make_login() {
  local tree=$1 access=$STATE/access
  rm -f "$access"/id_ed25519*
  ssh-keygen -q -t ed25519 -N '' -C "$CVMLAB_SANDBOX" -f "$access/id_ed25519"
  (umask 077 && head -c 18 /dev/urandom | base64 >"$access/password")
  chroot "$tree" useradd --create-home --shell /bin/bash --groups sudo "$LOGIN"
  echo "$LOGIN:$(<"$access/password")" | chroot "$tree" chpasswd --crypt-method SHA512
  install -D -m 644 "$access/id_ed25519.pub" "$tree/home/$LOGIN/.ssh/authorized_keys"
  chroot "$tree" chown -R "$LOGIN:" "/home/$LOGIN"
}

make_machine() {
  local machine=$1 tree=$STATE/machines/$1
  cp -a --reflink=auto "$STATE/machines/base" "$tree"
  echo "$machine" >"$tree/etc/hostname"
  echo "127.0.1.1 $machine" >>"$tree/etc/hosts"
  systemd-id128 new >"$tree/etc/machine-id"
  rm -f "$tree"/etc/ssh/ssh_host_*
  ssh-keygen -q -t ed25519 -N '' -C '' -f "$tree/etc/ssh/ssh_host_ed25519_key"
  echo "$machine $(<"$tree/etc/ssh/ssh_host_ed25519_key.pub")" >>"$STATE/access/known_hosts"
}

build_machines() {
  local base=$STATE/machines/base machine
  rm -rf --one-file-system "$STATE/machines" "$STATE/access/known_hosts"
  install -d -m 700 "$STATE/machines"
  bootstrap "$base"
  configure_apt "$base"
  configure_system "$base"
  make_login "$base"
  for machine; do
    make_machine "$machine"
  done
  rm -rf --one-file-system "$base"
}
