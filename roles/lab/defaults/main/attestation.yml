---
# Make a verified report with a fresh nonce the condition for every confidential boot.
lab_attest: false

# A folder on the controller that replaces the vendors' certificate services; a cache of your own, such as a PCCS.
lab_attest_certs: ""
lab_attest_service: ""

# The launch measurement that a report must show: computed (for snp), none, or 96 hex digits.
lab_attest_measurement: computed

# Accept a TDX platform that Intel rates OutOfDate.
lab_attest_outdated: false
