---
# What a host must be ready for: any of sev, sev_es, snp, svsm, tdx and attestation. By default, its group's own kind.
lab_preflight_require: []

# How many confidential guests will run on a host at once.
lab_preflight_guests: 1

# Whether a host that is not ready fails the playbook. The sandbox has no such hardware.
lab_preflight_strict: "{{ not lab_sandbox | bool }}"
