"""Whether a host is ready for each technology, and if not, why. `host.load` reads, `verdicts.judge` decides."""
