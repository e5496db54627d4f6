---
- name: Unlock the client
  cvm.lab.provision:
    step: unlock
  delegate_to: "{{ lab_client or inventory_hostname }}"
  when: lock_of_client.boot_id is defined
