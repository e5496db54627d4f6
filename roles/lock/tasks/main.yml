---
- name: Lock the host
  cvm.lab.provision:
    step: lock
    policy: "{{ host_settings_read.policy }}"
  register: lock_taken
  when: not ansible_check_mode

- name: Renew the lock after waiting for other hosts
  cvm.lab.provision:
    step: lock
    policy: "{{ host_settings_read.policy }}"
  when:
    - not ansible_check_mode
    - ansible_play_hosts | map('extract', hostvars, ['lock_taken', 'waited']) is any

# After all hosts: an experiment holds its host while it waits for the client.
- name: Lock the client
  cvm.lab.provision:
    step: lock
    policy: "{{ host_settings_read.policy }}"
  delegate_to: "{{ lab_client or inventory_hostname }}"
  register: lock_of_client
  when: not ansible_check_mode and lab_client is truthy
