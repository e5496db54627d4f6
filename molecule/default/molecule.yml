---
# `./lab test sandbox` starts the machines and removes them; molecule provisions and measures.
prerun: false

ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/inventories/sandbox
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_PROJECT_DIRECTORY}/collections
  cfg:
    defaults:
      callback_result_format: yaml
      host_key_checking: true
    ssh_connection:
      # molecule's own path is the same for every sandbox.
      control_path: "%(directory)s/%%C"

scenario:
  test_sequence:
    - converge
    - idempotence
    - verify
