# A tour of gaitray in about three minutes, on generated walkers.
name: demo
data:
  path: generated
  size: 32
tasks: [gender, age]
occlusions: [topA, topB, topD, leftB]
restoration:
  modes: [none, specific]
  methods: [linear]
backbones: [knn, compact]
validation: {folds: 3, repeats: 4, seeds: 2}
