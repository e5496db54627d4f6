---
- name: Lock the host, make the guests' disks, launch the guests and prove them
  cvm.lab.boot:
    step: start
    run: "{{ measure_run }}"
    boot: "{{ measure_boot }}"
  register: measure_proved

- name: Run the trials
  cvm.lab.trial:
    step: "{{ item.step }}"
    run: "{{ measure_run }}"
    trial: "{{ item.trial }}"
  delegate_to: "{{ item.machine }}"
  register: measure_step
  loop: "{{ measure_proved.steps }}"
  loop_control:
    label: "{{ item.trial.id }} {{ item.step }}"
    break_when: measure_step is failed or measure_step.guest_lost | default(false)
