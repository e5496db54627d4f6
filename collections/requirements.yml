---
# For a controller with ansible-core alone. The PyPI package "ansible", which cvmlab depends on, has these.
collections:
  - name: community.libvirt
    version: ">=2.0.0"
