---
# What every experiment does. The importing playbook names its own in plan_experiments.
- name: Look for hosts
  ansible.builtin.import_playbook: require_hosts.yml

- name: Plan
  hosts: snp:tdx
  gather_facts: false
  strategy: linear
  become: true
  vars:
    progress_only: true
  roles:
    - cvm.lab.plan

- name: Measure
  hosts: snp:tdx
  gather_facts: false
  become: true
  strategy: free
  # An unreachable host would get no rescue. The lab's own steps turn that into a failure.
  ignore_unreachable: true
  vars:
    progress_only: true
    progress_rescued: true
  tasks:
    - name: Work through the plan
      ansible.builtin.include_role:
        name: cvm.lab.measure
        rolespec_validate: false  # Its arguments are the planner's own.
      vars:
        measure_run: "{{ plan_run.folder }}"
        measure_attempts: "{{ plan_run.passes[inventory_hostname] }}"
        measure_turns: "{{ plan_run.turns[inventory_hostname] | default(0) }}"
      when: inventory_hostname in plan_run.passes | default({})

- name: Report
  hosts: snp:tdx
  gather_facts: false
  strategy: linear
  vars:
    progress_only: true
  tasks:
    - name: Analyse the run
      ansible.builtin.include_role:
        name: cvm.lab.analysis
        rolespec_validate: false
      vars:
        analysis_run: "{{ plan_run.folder }}"
      run_once: true
      when: plan_run is not skipped

    - name: Sum up a self-test
      cvm.lab.selftest:
        step: sum_up
        run: "{{ plan_run.folder }}"
      run_once: true
      when: plan_run is not skipped and selftest_wanted | default(false)

    - name: Fail if anything did
      cvm.lab.report:
        step: verdict
        run: "{{ plan_run.folder }}"
        hosts: "{{ plan_run.passes | list }}"
        lost: "{{ plan_run.lost }}"
      run_once: true
      when: plan_run is not skipped
