---
- name: Write or remove the extra apt source
  cvm.lab.footprint:
    files:
      - path: /etc/apt/sources.list.d/cvmlab-extra.sources
        text: "{{ host_settings_desired.source.list }}"
      - path: /etc/apt/preferences.d/cvmlab-extra
        text: "{{ host_settings_desired.source.pin }}"

- name: Install libvirt, QEMU and the firmware
  cvm.lab.packages:
    group: stack
    names: "{{ hypervisor_stack + hypervisor_tools + hypervisor_libvirt[hypervisor_system.distribution] + host_settings_desired.source.packages }}"
    optional: "{{ hypervisor_firmware[lab_technology] + (hypervisor_quote_packages if hypervisor_wants_quotes else []) }}"
    origin: "{{ hypervisor_origin }}"
    backports: "{{ hypervisor_backports }}"
    hold: "{{ host_settings_desired.policy.stack_hold }}"
    pin: "{{ host_settings_desired.source.pin }}"
    owners_of: ["{{ lab_firmware }}"]
    unheld: "{{ hypervisor_tools }}"
  register: hypervisor_installed

- name: Install the kernel
  cvm.lab.packages:
    group: kernel
    kernel: true
    names: "{{ host_settings_desired.boot.packages }}"
    origin: "{{ hypervisor_origin }}"
    backports: "{{ hypervisor_backports }}"
    hold: "{{ host_settings_desired.policy.stack_hold }}"
    pin: "{{ host_settings_desired.source.pin }}"
  register: hypervisor_kernel
  when: host_settings_desired.boot.packages | length > 0

- name: Note that the quote service cannot be had
  ansible.builtin.set_fact:
    hypervisor_quotes:
      remarks:
        - TDX quotes are skipped, as no apt source has tdx-qgs. Add one that does, or set lab_quote_service=false.
  when: hypervisor_wants_quotes and 'tdx-qgs' not in hypervisor_installed.optional
