---
# How to reach the clients. The link to a client is set on its host: lab_client, lab_nic, lab_client_nic.

# ansible_user: alice
