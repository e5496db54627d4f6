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

# Plain guests can still be measured, so this ends the run as a remark and not as a failure.
- name: Note where the release cannot host the technology
  ansible.builtin.set_fact:
    hypervisor_release:
      remarks:
        - >-
          The packages of {{ ansible_facts.distribution }} {{ ansible_facts.distribution_version }} cannot host
          {{ lab_technology | upper }} guests, only plain ones. {{ hypervisor_distribution.otherwise[lab_technology] }};
          or take kernel, QEMU and libvirt from an apt source with lab_stack=extra; or bring your own with lab_stack=existing.
  when:
    - lab_stack in ['distribution', 'backports'] and lab_build is falsy
    - >-
      lab_technology not in hypervisor_distribution.hosts_since
      or ansible_facts.distribution_version is version(hypervisor_distribution.hosts_since[lab_technology], '<')
