---
# Settings for every machine in inventories/lab. roles/lab/defaults/main/ has them all, with their defaults.

# ansible_user: alice
# ansible_ssh_common_args: -J alice@gateway.example.org

# lab_stack: backports  # distribution, backports (Debian), extra or existing
# lab_mtu: 9000
