---
plan_experiments: []
