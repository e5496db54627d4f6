---
# Installed without questions, iperf3 leaves its daemon off.
load_tools_packages: [ethtool, iperf3, iproute2, iputils-ping, openssh-client]
