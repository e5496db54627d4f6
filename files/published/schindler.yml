---
paper: Schindler, "Evaluating the Performance Impact of Privilege Levels of Confidential Virtual Machines"
hardware:
  amd: EPYC 7713P, Coconut SVSM
defaults: {benchmark: unixbench, variant: svsm, vcpus: 8, gib: 8, better: higher}
tables:
  # In base units: the tables have KiB/s and loops per second or minute.
  - where: Table 6.1, from Tables A.3 and A.4
    columns: [case, metric, baseline_value, value]
    rows:
      - [system-all, file_copy_4096, 160439808, 110055526.4]
      - [system-all@tenants=4, file_copy_4096, 157276467.2, 120677068.8]
      - [system-all@tenants=8, file_copy_4096, 111499878.4, 94754713.6]
      - [system-all, process_creation, 33351.4, 38075.4]
      - [system-all@tenants=4, process_creation, 33034.3, 32408.4]
      - [system-all@tenants=8, process_creation, 32716.5, 29898.3]
      - [system-all, shell_1, 45.96166667, 45.85833333]
      - [system-all@tenants=4, shell_1, 35.6, 35.38]
      - [system-all@tenants=8, shell_1, 22.31333333, 25.42166667]
      - [system-all, shell_8, 5.61, 5.578333333]
      - [system-all@tenants=4, shell_8, 4.386666667, 4.371666667]
      - [system-all@tenants=8, shell_8, 2.805, 3.158333333]
