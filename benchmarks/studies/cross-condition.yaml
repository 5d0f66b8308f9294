# Bags and coats after enrolling on normal walks. Settings are chosen on other subjects.
name: cross-condition
data: {path: casia-b-gei}
tasks: [identity]
backbones:
  - knn: {name: pixels, neighbours: 1}
  - parts: {search: {trials: 40}}
validation: {protocol: casia-b-cross-condition, search_subjects: 6}
