---
# How many guests run each in-guest benchmark at once. Empty means one, and in tenants.yml the profile's numbers.
lab_tenants: []

# What tenants.yml runs if lab_benchmarks and lab_cases are both empty.
lab_tenant_benchmarks: [membw, sysbench, unixbench]
