# Which regions matter, and what a split by image would have claimed.
name: regions
data: {path: casia-b-gei, labels: CASIA-B-subjects-info-pub.xls, where: {view: "090"}}
tasks: [condition, gender]
occlusions: [block, component]
backbones: [cnn: {size: 32}, knn]
validation: {protocol: [subjects, images], folds: 3, repeats: 4}
