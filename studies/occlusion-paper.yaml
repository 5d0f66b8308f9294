# The occlusion paper's full grid at its settings, for a GPU cluster. Its data is private, so this
# runs on generated walkers until you point `data` at your own: `gaitray init occlusion-paper`.
name: occlusion-paper
paper: occlusion
data:
  path: generated
  size: 224
tasks: [gender, age]
occlusions: [block, component]
restoration:
  modes: [none, specific, general]
  methods:
    - gan: {epochs: 1200, l1_weight: 1}
backbones: [cnn, resnet18, knn, forest]
# The paper's "occluded" figures train on clean images, and its "restored" ones on restored images.
train_on: [clean, matched]
validation: {folds: 3, repeats: 6, seeds: 4}
