# Restoring against simply training on occluded images.
name: retraining
data: {path: casia-b-gei, where: {view: "090"}}
tasks: [condition]
occlusions: [topC, leftB]
restoration: {modes: [none, specific], methods: [linear]}
backbones: [cnn: {size: 32}, knn]
train_on: [clean, matched]
validation: {folds: 3, repeats: 4}
