---
title: Classifying a picture with AlexNet under PyTorch
experiment: compute
heavy: a 1.3 GB image, and 0.2 GB more for the trained weights
programs: [../programs/alexnet, ../programs/staged]
supplied:
  alexnet:
    holds: "*.pth"
    cases: [imagenet]
    # torchvision's IMAGENET1K_V1
    src: https://download.pytorch.org/models/alexnet-owt-7be5be79.pth
    checksum: 7be5be791159472b1fbf3c69796f7cb30dca7ad8466c2df70058c37116cdee02
run: staged finish
metrics:
  time: {json: time, unit: s, better: lower}
cases:
  imagenet:
    warm: staged start alexnet --threads "$LAB_VCPUS" --passes "$passes" --weights "$SUPPLIED_ALEXNET"/*.pth
  # The same arithmetic without a download.
  untrained:
    warm: staged start alexnet --threads "$LAB_VCPUS" --passes "$passes"
limit: 1h
profiles:
  smoke: {cases: [untrained], seconds: 5, params: {passes: 1}}
  quick: {cases: [imagenet], seconds: 5, params: {passes: 200}}
  paper: {cases: [imagenet], seconds: 20, params: {passes: 1000}, sizes: [small, medium, large, xlarge]}
