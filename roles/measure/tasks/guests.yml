---
- name: Lock the host and make the guests' disks
  cvm.lab.boot:
    step: prepare
    run: "{{ measure_run }}"
    boot: "{{ measure_boot }}"
  register: measure_prepared

- name: Check and fill the test disks, and start what is native
  cvm.lab.fixture:
    step: ready
    run: "{{ measure_run }}"
    guests: "{{ measure_prepared.guests }}"

- name: Launch the guests and prove them
  cvm.lab.boot:
    step: prove
    run: "{{ measure_run }}"
    key: "{{ measure_prepared.key }}"
    trials: "{{ measure_boot.trials }}"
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
