---
- name: Give this host the same images as every other
  become: true
  module_defaults:
    cvm.lab.image_step:
      store: "{{ lab_home }}/images"
      cache: "{{ lab_cache }}/images"
      rebuild: "{{ lab_image_rebuild }}"
      mirror: "{{ lab_image_mirror }}"
  block:
    - name: Look for the images
      cvm.lab.image_step:
        step: find
        wanted: "{{ image_wanted }}"
        packages: "{{ lab_image_packages }}"
        files: "{{ lab_image_files }}"
        free: "{{ lab_image_free }}"
        guest_folder: "{{ lab_root }}/files/guest"
      register: image_search

    # The conditions hold back a lost host in a play that ignores unreachable ones.
    - name: Fetch images that only a host has
      cvm.lab.image_step:
        step: supply
        found: "{{ image_search.found }}"
      when: image_search.found is defined

    # In turn, so that the first host builds, and the next one only if that fails.
    - name: Build missing images
      cvm.lab.image_step:
        step: build
        found: "{{ image_search.found }}"
      when: image_search.found is defined
      throttle: 1

    - name: Copy images to the hosts that lack them
      cvm.lab.image_step:
        step: install
        found: "{{ image_search.found }}"
      when: image_search.found is defined
      register: image_installed

- name: Note where the images are
  ansible.builtin.set_fact:
    image_built: "{{ image_installed.images }}"
  when: image_installed.images is defined
