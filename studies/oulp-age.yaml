# OULP-Age: 63,846 subjects with one GEI each. Copy it with `gaitray init oulp-age`.
name: oulp-age
data:
  path: OULP-Age/GEI
  labels: OULP-Age/labels.csv  # ID, Age, Gender
  age_groups: {child: 0, adult: 15, senior: 65}
tasks: [gender, age]
occlusions: [block, component]
restoration:
  modes: [none, general]
  methods: [linear, gan]
backbones:
  - cnn: {epochs: 2}
  - resnet18: {epochs: 2}
validation: {folds: 3, repeats: 3}
