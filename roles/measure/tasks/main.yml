---
- name: Measure
  block:
    - name: Go through the rounds
      ansible.builtin.include_tasks: round.yml
      loop: "{{ measure_attempts }}"
      loop_control:
        loop_var: measure_attempt
        index_var: measure_pass

    - name: Take turns at the pool's work
      ansible.builtin.include_tasks: turns.yml
      loop: "{{ measure_batches }}"
      loop_control:
        loop_var: measure_batch
  rescue:
    - name: Give this host up
      cvm.lab.boot:
        step: abandon
        run: "{{ measure_run }}"
        error: "{{ ansible_failed_result | cvm.lab.cause }}"
      register: measure_abandoned
