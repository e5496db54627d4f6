---
title: The GFN2-xTB energy of a cube of water molecules, under OpenMP
experiment: compute
image: compute
packages: [xtb, libopenblas0-openmp]
setup: |
  awk -v n="$edge" 'BEGIN {
    print 3 * n^3 "\n"
    for (x = 0; x < n; x++) for (y = 0; y < n; y++) for (z = 0; z < n; z++) {
      turn = (x + y + z) % 2 ? 1 : -1
      print "O", 3 * x, 3 * y, 3 * z
      print "H", 3 * x + turn * 0.96, 3 * y, 3 * z
      print "H", 3 * x - turn * 0.24, 3 * y + turn * 0.93, 3 * z
    }
  }' >water.xyz
warm: xtb --version
run: |
  [[ $policy == default ]] || export OMP_WAIT_POLICY=$policy
  ulimit -s unlimited
  OMP_NUM_THREADS=$LAB_VCPUS OMP_STACKSIZE=256M xtb water.xyz --gfn 2 --sp --norestart 2>&1 | tee xtb.out
  awk -v known="$energy" '
    /TOTAL ENERGY/ { found = $4 }
    /wall-time/ && !time { time = $3 * 86400 + $5 * 3600 + $7 * 60 + $9 }
    END {
      if (found ~ /^-[0-9]/ && (found - known)^2 < 1e-10) { printf "verified in %.3f s\n", time; exit }
      print "the energy is " found " Eh, not " known >"/dev/stderr"
      exit 1
    }' xtb.out
metrics:
  time: {regex: '^verified in (\S+) s$', unit: s, better: lower}
cases:
  default: {params: {policy: default}}
  active: {params: {policy: active}}
  passive: {params: {policy: passive}}
limit: 30m
# The energies, in hartree, are those of xtb 6.7.1 in one thread, outside any guest.
profiles:
  smoke: {cases: [passive], seconds: 3, params: {edge: 2, energy: -40.507547}}
  quick: {cases: [active, passive], seconds: 3, params: {edge: 4, energy: -323.932440}}
  paper: {seconds: 20, params: {edge: 6, energy: -1093.282214}, sizes: [small, medium, large, xlarge]}
