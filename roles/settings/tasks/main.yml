---
- name: Refuse misspelt settings
  cvm.lab.settings:
    step: spelling
  run_once: true
