---
# The stacks that playbooks/stack.yml builds and installs, and stacks of your own. See docs/stacks.md.
lab_build: []
lab_build_definitions: {}

# The machine that builds, by default the play's first host; its folder; and its jobs, by default one per CPU.
lab_builder: ""
lab_build_home: "{{ lab_home }}/build"
lab_build_jobs: 0

# For playbooks/tcb.yml: platform firmware by name ({source, folders, binary}), and CSV files with further CVEs.
lab_platform_firmware: {}
lab_cves: []
