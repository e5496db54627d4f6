---
- name: Give the host back
  cvm.lab.teardown:
    ends: [measured, control]
  register: teardown_host

- name: Give the client back, unless other hosts use it
  cvm.lab.teardown:
    ends: ["{{ inventory_hostname | cvm.lab.client_end }}"]
  delegate_to: "{{ lab_client or inventory_hostname }}"
  register: teardown_client
  when: lab_client is truthy
