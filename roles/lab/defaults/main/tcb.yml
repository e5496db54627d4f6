---
# CSV files with further CVEs for playbooks/tcb.yml. See docs/tcb.md.
lab_cves: []
