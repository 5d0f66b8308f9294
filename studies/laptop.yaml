# All 18 occlusions on two cores. `gaitray init laptop` copies it, to point at your own data.
name: laptop
data:
  path: generated
tasks: [gender, age]
occlusions: [block, component]
restoration:
  modes: [none, specific, general]
  methods: [linear]
backbones:
  - knn
  - forest
  - cnn: {epochs: 5}
validation: {folds: 3, repeats: 4}
