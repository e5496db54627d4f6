---
paper: Yan and Gopalan, "Performance Overheads of Confidential Virtual Machines"
hardware:
  amd: 2 x EPYC 7763, Linux 5.19-rc6
defaults: {vcpus: 8, gib: 14}
tables:
  - where: Table III
    benchmark: boot
    case: default
    metric: total
    better: lower
    note: Their guest booted Ubuntu with all its services.
    columns: [variant, vcpus, gib, baseline_value, value]
    rows:
      - [sev, 2, 4, 7.79, 10.01]
      - [sev_es, 2, 4, 7.79, 14.91]
      - [snp, 2, 4, 7.79, 15.97]
      - [sev, 8, 14, 7.76, 10.53]
      - [sev_es, 8, 14, 7.76, 14.50]
      - [snp, 8, 14, 7.76, 15.52]
      - [sev, 112, 120, 12.90, 19.76]
      - [sev_es, 112, 120, 12.90, 25.87]
      - [snp, 112, 120, 12.90, 30.26]
  - where: Section on I/O performance, Figure 9
    benchmark: fio
    case: mixed-75
    metric: iops
    better: higher
    devices: virtio-scsi+qcow2
    params: {block: 4k, depth: 128, reads: 75}
    seconds: 30
    columns: [variant, stated]
    rows:
      - [sev_es, 56]
