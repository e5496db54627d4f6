"""The tools that measure the CPU and the system."""
