"""What the modules of an experiment do on a machine. One process answers for them all; see jobs.py."""
