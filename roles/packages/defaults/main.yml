---
packages_backports: false
