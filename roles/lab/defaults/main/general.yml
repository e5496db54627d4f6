---
# The root of the checkout or of the installed collection, for templates/ and files/.
lab_root: "{{ role_path }}/../.."

# Everything that the lab keeps on a host or client.
lab_home: /var/lib/cvmlab

# Images and other things that are slow to make, on the controller.
lab_cache: "{{ lookup('ansible.builtin.env', 'XDG_CACHE_HOME') or '~/.cache' | expanduser }}/cvmlab"

lab_technology: "{{ 'tdx' if 'tdx' in group_names else 'snp' }}"
lab_sandbox: false

# An installed collection reads no ansible.cfg, so what the speed rests on is set here.
ansible_pipelining: true
ansible_python_interpreter: /usr/bin/python3
