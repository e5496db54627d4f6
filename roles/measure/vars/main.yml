---
measure_batches: "{{ range(measure_turns + 1) | batch((measure_turns | root | int) + 1) if measure_turns else [] }}"
