---
# Once, on behalf of any host: a play on localhost would be skipped under -l.
- name: Write the report
  cvm.lab.report:
    step: write
    run: "{{ analysis_run }}"
  run_once: true
