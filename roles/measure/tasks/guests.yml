---
- name: Lock the host, start and prove the guests, and run the trials
  cvm.lab.boot:
    step: turn
    run: "{{ measure_run }}"
    boot: "{{ omit if measure_turns_taken else measure_boot }}"
  delegate_to: "{{ item }}"
  register: measure_step
  loop: "{{ measure_boot.turns }}"
  loop_control:
    index_var: measure_turns_taken
    break_when: measure_step is failed or measure_step.over
