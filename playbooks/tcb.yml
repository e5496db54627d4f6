---
- name: Sum up the known vulnerabilities
  hosts: localhost
  gather_facts: false
  roles:
    - cvm.lab.settings
  tasks:
    - name: Write the table
      cvm.lab.tcb:
        step: write
        settings:
          lab_cves: "{{ lab_cves }}"
          lab_results: "{{ lab_results }}"
          lab_run: "{{ lab_run }}"
