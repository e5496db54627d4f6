---
title: A ping that waits at a gate, so that a test can act in the middle of a run's second trial
runs_on: client
run: |
  gate=/run/cvmlab-gate
  if [[ -d $gate ]] && ! mkdir "$gate/first" 2>/dev/null; then
    mkdir "$gate/reached" 2>/dev/null && while [[ -d $gate ]]; do sleep 0.1; done
  fi
  ping -n -c 2 -i 0.1 -W 2 "$LAB_ADDRESS"
metrics:
  rtt: {regex: 'rtt .* = [\d.]+/([\d.]+)/', unit: s, scale: 0.001, better: lower}
seconds: 1
limit: 25
cases: {a: {}, b: {}, c: {}}
