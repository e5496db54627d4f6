---
paper: Castellotti, "Performance Evaluation of AMD Secure Encrypted Virtualization"
hardware:
  amd: EPYC 7713P, Linux 6.3-rc2, QEMU 8.0
# The tables call the guest sev; the text says that it runs SEV-SNP.
defaults: {benchmark: fio, variant: snp, vcpus: 16, gib: 16}
tables:
  # The caption says KB/s, which would be 2 TB/s. The figures are taken as B/s.
  - where: Table 3
    metric: bandwidth
    better: higher
    params: {block: 128k, depth: 128, jobs: 1}
    columns: [case, devices, baseline_value, value]
    rows:
      - [bw-read, virtio-blk, 2068866712, 829144265]
      - [bw-read, nvme, 2255760134, 1483068817]
      - [bw-read, virtio-scsi, 2644684295, 732429620]
      - [bw-write, virtio-blk, 2010752479, 1398101333]
      - [bw-write, nvme, 1664716006, 1518729595]
      - [bw-write, virtio-scsi, 1913978295, 1416545941]
  - where: Table 4
    metric: iops
    better: higher
    params: {block: 4k, depth: 32, jobs: 4}
    columns: [case, devices, baseline_value, value]
    rows:
      - [iops-mixread, virtio-blk, 24324.394544, 19608.347670]
      - [iops-mixread, nvme, 16936.555110, 16221.782178]
      - [iops-mixread, virtio-scsi, 23418.259782, 21283.104652]
      - [iops-mixwrite, virtio-blk, 22876.690811, 19261.131521]
      - [iops-mixwrite, nvme, 15671.907694, 13144.662288]
      - [iops-mixwrite, virtio-scsi, 22213.710702, 18586.500284]
      - [iops-randread, virtio-blk, 24786.686838, 19354.991140]
      - [iops-randread, nvme, 16517.169681, 13646.936332]
      - [iops-randread, virtio-scsi, 24944.714055, 20894.627770]
      - [iops-randwrite, virtio-blk, 23045.626374, 18642.013938]
      - [iops-randwrite, nvme, 16179.730897, 14074.845638]
      - [iops-randwrite, virtio-scsi, 22775.325804, 19140.186916]
  - where: Table 5
    metric: latency
    better: lower
    params: {block: 4k, depth: 1, jobs: 1}
    columns: [case, devices, baseline_value, value]
    rows:
      - [lat-randread, virtio-blk, 0.000036732676746, 0.000044428919037]
      - [lat-randread, nvme, 0.000043056001194, 0.000043182237293]
      - [lat-randread, virtio-scsi, 0.000037267866497, 0.000044158765942]
      - [lat-randwrite, virtio-blk, 0.000039318967918, 0.000042268305611]
      - [lat-randwrite, nvme, 0.000040921898750, 0.000048371563309]
      - [lat-randwrite, virtio-scsi, 0.000040428971912, 0.000047231466854]
      - [lat-read, virtio-blk, 0.000034110888638, 0.000040344405910]
      - [lat-read, nvme, 0.000039693322182, 0.000037262537930]
      - [lat-read, virtio-scsi, 0.000035575824402, 0.000040626232517]
      - [lat-write, virtio-blk, 0.000037879406013, 0.000041905050934]
      - [lat-write, nvme, 0.000051967809612, 0.000046775977871]
      - [lat-write, virtio-scsi, 0.000040000623734, 0.000045465357731]
