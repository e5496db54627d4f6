---
- name: Run every experiment, and the benchmarks in lab_benchmark_dirs
  ansible.builtin.import_playbook: experiment.yml
  vars:
    plan_experiments: []
