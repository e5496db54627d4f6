---
# Yan and Gopalan, "Performance Overheads of Confidential Virtual Machines". For AMD hosts.
#   ansible-playbook playbooks/all.yml -l snp -e @studies/yan.yml
# The paper takes one or two of its sizes for each benchmark; this takes all three. The largest needs 112 cores.
lab_profile: paper
lab_rounds: 5
lab_variants: [vm, sev, sev_es, snp]
lab_sizes: [2x4G, 8x14G, 112x120G]
lab_devices: [vhost, virtio-scsi+qcow2]
lab_cases:
  - boot/default
  - sysbench/cpu
  - 7zip
  - stream
  - membw
  - redis/get
  - redis/set
  - fio/mixed-75
  - iperf3/tcp-128K
  - iperf3/udp-1460
  - npb/*-default
lab_params:
  redis: {value: 8, pipeline: 24}
  npb: {class: D, seconds: 30m}
