---
- name: Measure the latency, bandwidth and first touch of memory
  ansible.builtin.import_playbook: experiment.yml
  vars:
    plan_experiments: [memory]
