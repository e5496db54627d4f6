"""Name a machine's distribution."""

from __future__ import annotations

DOCUMENTATION = """
module: system_info
short_description: Name a machine's distribution
description: Returns C(distribution), C(distribution_version), C(os_family), C(codename) and whether it has C(apt).
author: cvmlab contributors
"""

from ..module_utils.provisioning import jobs

if __name__ == "__main__":
    jobs.main("system_info")
