---
- name: Read the settings
  cvm.lab.settings:
    step: read
  register: preflight_read

- name: Gather and judge the evidence
  cvm.lab.preflight:
    step: examine
    settings: "{{ preflight_read.settings }}"
  register: preflight_host

- name: Sum up the cluster
  cvm.lab.preflight:
    step: sum_up
    hosts: "{{ ansible_play_batch }}"
  run_once: true
