---
dependencies:
  - role: cvm.lab.lab
