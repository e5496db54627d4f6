"""Ansible module: the images that a host has."""

from __future__ import annotations

DOCUMENTATION = """
module: image_info
short_description: Look for guest images in a host's store
description: Called by the action cvm.lab.image_step. Returns C(images), newest first, and whether this host C(builds).
author: The cvmlab authors
options:
  store: {description: The folder of the host's images., type: path, required: true}
  recipes: {description: The hashes of the recipes that are wanted., type: list, elements: str, required: true}
"""

from ..module_utils.experiments import jobs

if __name__ == "__main__":
    jobs.main("image_info")
