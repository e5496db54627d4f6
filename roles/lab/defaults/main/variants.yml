---
# Settings for every variant that they apply to, as in {prealloc: true, cpu: host-passthrough}.
lab_variant_settings: {}

# Variants of your own, as in {patient: {kind: cvm, idle: haltpoll, haltpoll_ns: 1000000}}.
lab_variant_definitions: {}

# For playbooks/guest.yml: the guest's name, and started, listed or absent.
lab_guest: work
lab_guest_state: started
