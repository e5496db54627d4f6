"""The tools that measure memory's bandwidth and latency."""
