---
- name: Install the supplied load tools
  cvm.lab.supplied_tool:
    item: "{{ item.program }}"
  loop: "{{ plan_draft.supplied[inventory_hostname] }}"
  loop_control:
    label: "{{ item.program.name }} on {{ item.machine }}"
  delegate_to: "{{ item.machine }}"
