# Tuned against default.
name: tuning
data: {path: casia-b-gei, where: {view: "090"}}
tasks: [condition]
backbones:
  - cnn: {size: 16, search: {trials: 10}}
  - knn: {search: {trials: 20}}
validation: {folds: 3, repeats: 4}
