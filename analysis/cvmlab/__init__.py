"""Analysis of cvmlab's results, and the cvmlab command."""
