# Train on CASIA-C, and identify CASIA-A's walkers. Make each folder with `gaitray prepare`.
name: other-data-set
data: {path: casia-c}
test_data: {path: casia-a, where: {view: "090"}}
tasks: [identity]
backbones: [knn, compact]
validation: {protocol: casia-a, seeds: 4}
