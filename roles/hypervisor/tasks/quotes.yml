---
- name: Put the quote service on the Unix socket that libvirt expects
  cvm.lab.footprint:
    files:
      - path: /etc/qgs.conf
        text: |
          # Written by cvmlab. Without a port, the service listens on /var/run/tdx-qgs/qgs.socket.
          number_threads = 4
      - path: /etc/systemd/system/qgsd.service.d/cvmlab.conf
        text: |
          [Service]
          RuntimeDirectory=tdx-qgs
          UMask=0007
    then: [[systemctl, daemon-reload], [systemctl, try-restart, qgsd.service]]
    members: {libvirt-qemu: qgsd}
    units: [qgsd.service]
