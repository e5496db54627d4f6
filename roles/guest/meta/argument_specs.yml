---
argument_specs:
  main:
    short_description: Start, list or remove guests for work by hand
    description: It follows C(lab_guest) and C(lab_guest_state).
    options: {}
