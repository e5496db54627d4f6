---
- name: Unlock the host
  cvm.lab.provision:
    step: unlock
  when: lock_taken.boot_id is defined
