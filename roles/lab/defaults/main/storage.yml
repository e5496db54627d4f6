---
# A real disk, whose data is destroyed: {id: /dev/disk/by-id/NAME, erasable: true}. Empty means a file.
lab_disk: {}

# That file's folder, by default lab_home/disks, and its size, by default the profile's.
lab_disk_folder: ""
lab_disk_size:

# How many times the whole target is overwritten before a run's first trial on it.
lab_disk_precondition: 0
