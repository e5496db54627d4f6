---
- name: Read the distribution
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", distribution]
  when: ansible_facts.distribution is undefined

- name: Require a distribution whose packages are known
  ansible.builtin.assert:
    that:
      - ansible_facts.distribution in hypervisor_distributions
      - ansible_facts.distribution_version is version(hypervisor_distribution.oldest, '>=')
    fail_msg: >-
      {{ inventory_hostname }} runs {{ ansible_facts.distribution }} {{ ansible_facts.distribution_version }}.
      The lab installs its stack on Debian 13, Ubuntu 24.04 and later. Upgrade the host,
      or install QEMU, libvirt and OVMF yourself and set lab_stack=existing.
    quiet: true
  when: lab_stack != 'existing'

- name: Require a stack that the distribution has
  ansible.builtin.assert:
    that: lab_stack in hypervisor_distribution.stacks
    fail_msg: >-
      {{ ansible_facts.distribution }} on {{ inventory_hostname }} has no stack "{{ lab_stack }}".
      Set lab_stack to one of: {{ hypervisor_distribution.stacks | join(', ') }}.
    quiet: true
  when: lab_stack != 'existing'
