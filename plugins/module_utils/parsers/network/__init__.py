"""The load tools of the network and server benchmarks."""
