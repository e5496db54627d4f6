---
host_boot_wish: "{{ host_settings_read.boot | combine({'kernel': host_boot_kernel} if host_boot_kernel else {}) }}"
