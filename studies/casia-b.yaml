# CASIA-B's side views: which regions matter, restoring against retraining, and what a split by
# image would have claimed. Copy it with `gaitray init casia-b`, beside your copy of the data.
name: casia-b
data:
  path: casia-b-gei
  labels: CASIA-B-subjects-info-pub.xls
  where: {view: "090"}
tasks: [condition, gender]
occlusions: [block, component]
restoration:
  modes: [none, specific]
  methods: [linear]
backbones: [knn, cnn]
train_on: [clean, matched]
validation: {protocol: [subjects, images], folds: 3, repeats: 6, seeds: 4}
