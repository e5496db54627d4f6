"""Verify SNP reports and TDX quotes. Nothing here uses the network unless it is given a `Service`."""
