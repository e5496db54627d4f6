---
argument_specs:
  main:
    short_description: Every setting of the lab, with its default
    description: >-
      The other roles depend on this one. It changes nothing. A variable that starts with lab_ and is
      close to, but not one of, the names here is refused as a misspelling.
    options:
      # General
      lab_root:
        type: str
        description: Root of the checkout or the installed collection.
      lab_home:
        type: str
        description: Folder for all that the lab keeps on a host or client.
      lab_cache:
        type: str
        description: Folder on the controller for built images.
      lab_technology:
        type: str
        description: The host's own kind, snp or tdx. It follows from the host's group.
      lab_sandbox:
        type: bool
        description: Marks the host as a stand-in. Reports say so on top.

      # Network
      lab_bridge:
        type: str
        description: Bridge of the measured link.
      lab_client:
        type: str
        description: The machine in group clients that sends remote load to this host's guests.
      lab_nic:
        type: str
        description: The host's NIC towards its client. It joins the bridge.
      lab_client_nic:
        type: str
        description: The client's NIC towards this host.
      lab_mtu:
        type: int
        description: MTU of the measured link.
      lab_subnet:
        type: str
        description: IPv4 subnet of the measured link, /26 or larger.
      lab_control_bridge:
        type: str
        description: Bridge over which the host controls its guests.
      lab_control_subnet:
        type: str
        description: IPv4 subnet of the control bridge.

      # Provisioning

      # Images
      lab_image_packages:
        type: list
        elements: str
        description: Debian packages to add to every guest image.
      lab_image_files:
        type: list
        elements: dict
        description: Files or folders to add to every guest image, each with src, dest and perhaps mode.
      lab_image_mirror:
        type: str
        description: URL of the Debian mirror for images, in place of the building host's own.
      lab_image_rebuild:
        type: bool
        description: Build the images again, to pick up newer packages.

      # Experiments
