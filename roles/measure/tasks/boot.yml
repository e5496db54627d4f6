---
- name: Boot and measure
  block:
    - name: Start the guests, run the trials, remove the guests and unlock the host
      ansible.builtin.import_tasks: guests.yml
  rescue:
    - name: Record the failure, remove the guests and unlock the host
      cvm.lab.boot:
        step: end
        run: "{{ measure_run }}"
        error: "{{ ansible_failed_result | cvm.lab.cause }}"
