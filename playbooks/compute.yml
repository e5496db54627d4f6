---
- name: Measure the CPU, the kernel's services, OpenMP and applications
  ansible.builtin.import_playbook: experiment.yml
  vars:
    plan_experiments: [compute]
