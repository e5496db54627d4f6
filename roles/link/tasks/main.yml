---
- name: Check the links
  ansible.builtin.include_tasks: check.yml
  when: link_sessions is undefined

- name: Install the service that makes links at boot
  ansible.builtin.copy:
    src: "{{ item.1.path | basename }}"
    dest: "{{ item.1.path }}"
    mode: "{{ item.1.mode }}"
  delegate_to: "{{ item.0 }}"
  loop: "{{ link_machines | product(link_files) }}"
  loop_control:
    label: "{{ item.0 }}: {{ item.1.path }}"

- name: Make the links
  cvm.lab.link:
    ends: "{{ link_ends[item] }}"
    session: "{{ link_session_of[item] }}"
  delegate_to: "{{ item }}"
  loop: "{{ link_machines }}"

- name: Verify the link to the client
  when:
    - lab_client is truthy
    - not ansible_check_mode
  block:
    # A real NIC takes some seconds to negotiate.
    - name: Ping the client with a full-size packet
      ansible.builtin.command:
        argv: [ping, -n, -c1, -W1, -Mdo, "-s{{ lab_mtu | int - 28 }}", "-I{{ lab_bridge }}", "{{ link_client_ip }}"]
      register: link_ping
      until: link_ping.rc == 0
      retries: 10
      delay: 1
      changed_when: false
  rescue:
    - name: Say what to look at
      ansible.builtin.fail:
        msg: >-
          A packet of {{ lab_mtu }} bytes does not get from {{ inventory_hostname }} ({{ lab_nic }}) to
          {{ lab_client }} ({{ lab_client_nic }}, {{ link_client_ip }}) and back. Check that these two NICs are cabled together,
          that any switch between them takes this lab_mtu, and that no firewall drops {{ lab_subnet }}.
