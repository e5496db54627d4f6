---
# What to run. An empty list leaves the choice to the profile.
lab_profile: quick
lab_rounds:
lab_variants: [vm, cvm]
lab_sizes: []
lab_devices: []
lab_benchmarks: []
lab_cases: []
lab_clients: []
lab_client_cpus: []
lab_compare: []
lab_params: {}
lab_telemetry: [cheap]
lab_size_definitions: {}
lab_benchmark_dirs: []

# Where it goes. The name of an existing run resumes it.
lab_run: ""
lab_results: results
lab_seed:

# Print the plan and change nothing; stop in time for a time of day or after a duration.
lab_plan_only: false
lab_until: ""

# Guests
lab_firmware: /usr/share/ovmf/OVMF.fd
lab_guest_arguments: ""

# When things go wrong
lab_retries: 1
lab_drop_after: 3
lab_boot_limit: 5m
lab_lock_wait: 1h
lab_lease: 60s
lab_reconnect: 10m
