---
# One dead third-party source must not stop us. If a source that matters is dead, the installation says so.
- name: Ask apt's sources for their lists
  ansible.builtin.apt:
    update_cache: true
    update_cache_retries: 2
    update_cache_retry_max_delay: 2
    lock_timeout: 300
  changed_when: false
  failed_when: false
