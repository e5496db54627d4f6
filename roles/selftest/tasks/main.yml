---
- name: Read the settings
  cvm.lab.settings:
    step: read
  register: selftest_settings

- name: Look at the host
  cvm.lab.machine_info:
    firmware: "{{ lab_firmware }}"
  register: selftest_host

- name: Gather the host's evidence
  cvm.lab.host_evidence:
    firmware: "{{ lab_firmware }}"
  register: selftest_evidence

- name: Choose the kinds
  cvm.lab.selftest:
    step: choose
    settings: "{{ selftest_settings.settings }}"
    facts: "{{ selftest_host }}"
  register: selftest_kinds
