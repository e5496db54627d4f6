---
requires_ansible: ">=2.19.0"
plugin_routing:
  modules:
    kept_guest: {redirect: cvm.lab.interactive_guest}
    rig_step: {redirect: cvm.lab.fixture_step}
