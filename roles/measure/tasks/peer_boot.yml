---
- name: Boot and measure, with a guest on the peer
  block:
    - name: Begin the boot
      cvm.lab.peer:
        step: open
        run: "{{ measure_run }}"
        boot: "{{ measure_boot }}"
      register: measure_opened

    - name: Lock both hosts, in their order
      cvm.lab.peer:
        step: "{{ item.step }}"
        run: "{{ measure_run }}"
      delegate_to: "{{ item.machine }}"
      register: measure_lock
      loop: "{{ measure_opened.steps }}"
      loop_control:
        break_when: measure_lock is failed or measure_lock.locked | default(false)

    - name: Keep the host while the peer's guest starts
      cvm.lab.peer:
        step: hold
        run: "{{ measure_run }}"

    - name: Start the peer's guest
      delegate_to: "{{ measure_boot.peer }}"
      block:
        - name: Make its disk and launch it
          cvm.lab.peer:
            step: start
            run: "{{ measure_run }}"

        - name: Wait for it and prove it
          cvm.lab.peer:
            step: prove
            run: "{{ measure_run }}"

    - name: Start the measured guest and run the trials
      ansible.builtin.import_tasks: guests.yml

    - name: Remove the peer's guest and unlock the peer
      ansible.builtin.import_tasks: peer_leave.yml

    - name: Remove the measured guest and unlock the host
      cvm.lab.boot:
        step: end
        run: "{{ measure_run }}"
  rescue:
    - name: Free the peer after a failure
      ansible.builtin.import_tasks: peer_leave.yml

    - name: Record the failure, remove the measured guest and unlock the host
      cvm.lab.boot:
        step: end
        run: "{{ measure_run }}"
        error: "{{ ansible_failed_result | cvm.lab.cause }}"
