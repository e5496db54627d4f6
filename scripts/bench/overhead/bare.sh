#!/bin/bash
# The yardstick: the boots and commands of a run, with no proof, probes, locks or results. As root on a host.
# DOMAIN is the XML of one of the lab's guests, IMAGE its root.img; BOOTS, TRIALS and WAIT say what to do.
set -eu
dir=/var/lib/cvmlab/guests/g1
guest=(ssh -n -F none -i /var/lib/cvmlab/keys/guest -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null
  -oLogLevel=ERROR -oKexAlgorithms=curve25519-sha256 -oControlMaster=auto -oControlPersist=yes
  -oControlPath=/run/bare.ssh root@198.19.255.10)
for ((boot = 0; boot < BOOTS; boot++)); do
  mkdir "$dir"
  qemu-img create -q -f qcow2 -F raw -b "$IMAGE" "$dir/root.qcow2"
  virsh -q -c qemu:///system create <(echo "$DOMAIN")
  timeout 300 sh -c "until grep -qs 'cvmlab: ready' $dir/console.log; do sleep 0.05; done"
  # The first try can inherit a failing ARP look-up from the guest that had this address before.
  for _ in 1 2 3 4 5; do "${guest[@]}" : && break; done
  for ((trial = 0; trial < TRIALS; trial++)); do
    "${guest[@]}" "sleep $WAIT; echo $WAIT"
  done
  ssh -q -F none -S /run/bare.ssh -O exit guest
  virsh -q -c qemu:///system destroy cvmlab-g1
  rm -r "$dir"
done
