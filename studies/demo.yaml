# A tour of gaitray in a few minutes, on generated walkers.
name: demo
note: The demo trains its models only briefly, so its accuracies are low.
data:
  path: generated
  size: 32
tasks: [gender, age]
occlusions: [topA, topB, leftB]
restoration:
  modes: [none, specific, general]
  methods:
    - gan: {steps: 100, size: 32, width: 16}
backbones:
  - knn
  - cnn: {epochs: 3}
validation: {folds: 3, repeats: 2}
