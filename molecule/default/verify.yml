---
- name: Check that provisioning started nothing that the lab does not need
  hosts: sandbox
  gather_facts: false
  tasks:
    - name: List processes and network devices
      ansible.builtin.command: "{{ item }}"
      loop:
        - ps -e -o comm=
        - ls /sys/class/net
      register: listed
      changed_when: false

    - name: Expect no iperf3 daemon and no NAT network
      ansible.builtin.assert:
        that: listed.results | map(attribute='stdout_lines') | flatten | intersect(['iperf3', 'dnsmasq', 'virbr0']) == []

- name: Measure real guests with real iperf3
  hosts: localhost
  gather_facts: false
  vars:
    variants: [vm, vm+swiotlb]
    clients: [local, remote]
  tasks:
    - name: Make a folder for the results, which stays if a check fails
      ansible.builtin.tempfile:
        state: directory
        prefix: cvmlab-molecule-
      register: folder

    - name: Run the experiment as a user does
      ansible.builtin.command:
        chdir: "{{ playbook_dir }}/../.."
        argv:
          - ansible-playbook
          - cvm.lab.network
          - --inventory=inventories/sandbox
          - --limit=tdx
          - --extra-vars=lab_profile=smoke
          - --extra-vars=lab_variants={{ variants | join(',') }}
          - --extra-vars=lab_cases=iperf3/tcp-128K
          - --extra-vars={{ dict(lab_results=folder.path) | to_json }}
      changed_when: true

    - name: Read the samples
      community.general.read_csv:
        path: "{{ folder.path }}/latest/samples.csv"
      register: samples

    - name: Expect a throughput from each variant and client, on tdx1 alone
      vars:
        rows: "{{ samples.list | selectattr('benchmark', 'eq', 'iperf3') | selectattr('metric', 'eq', 'throughput') }}"
        own: "{{ rows | selectattr('variant', 'eq', item.0) | selectattr('client', 'eq', item.1) }}"
      ansible.builtin.assert:
        that:
          - own | length > 0
          - own | map(attribute='value') | map('float') | min > 0
          - own | map(attribute='unit') | unique == ['bit/s']
          - samples.list | map(attribute='host') | unique == ['tdx1']
      loop: "{{ variants | product(clients) }}"

    - name: Read the summary
      community.general.read_csv:
        path: "{{ folder.path }}/latest/summary.csv"
      register: summary

    - name: Expect an overhead of bounce buffers for each client
      vars:
        rows: "{{ summary.list | selectattr('metric', 'eq', 'throughput') | selectattr('client', 'eq', item) }}"
      ansible.builtin.assert:
        that:
          - rows | length == 1
          - rows[0].variant == 'vm+swiotlb'
          - rows[0].baseline == 'vm'
          - rows[0].n | int > 0
          - rows[0].overhead_pct is match('-?[0-9]')
      loop: "{{ clients }}"

    - name: Remove the results
      ansible.builtin.file:
        path: "{{ folder.path }}"
        state: absent
