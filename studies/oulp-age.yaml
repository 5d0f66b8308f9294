# OULP-Age's benchmark: 63,846 subjects with one GEI each, on its official split.
# Copy it with `gaitray init oulp-age`, beside your copy of the data.
# Not yet run on the real images: only on generated walkers in the published layout.
name: oulp-age
data:
  path: OULP-Age/GEI
  labels: OULP-Age/labels.csv  # ID, Age, Gender
tasks: [age_years, gender]
occlusions: [block, component]
restoration:
  modes: [none, general]
  methods: [linear, gan]
backbones:
  - cnn: {epochs: 2}
  - resnet18: {epochs: 2}
validation:
  train: OULP-Age/GEI_IDList_train.txt
  test: OULP-Age/GEI_IDList_test.txt
  seeds: 4
