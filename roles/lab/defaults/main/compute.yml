---
# Whether to run benchmarks with large images unasked. Empty means in the paper profile only.
lab_heavy:

# Where models named hub:OWNER/NAME come from.
lab_hub: "{{ lookup('ansible.builtin.env', 'HF_ENDPOINT') or 'https://huggingface.co' }}"
