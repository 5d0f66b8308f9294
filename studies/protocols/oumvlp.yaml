# OU-MVLP's benchmark: train on the official half of its subjects, and match the rest across views.
# Put the owners' ID_list.csv beside your study file.
# Not yet run on the real images: only on generated walkers in the published layout.
train_subjects: ID_list.csv
across_views: true
galleries:
  - {name: seq01, walks: ["01"], probes: {seq00: ["00"]}}
