# Single frames, after `gaitray prepare casia-a-silhouettes casia-a --frames`.
name: frames
data: {path: casia-a/frames.csv, where: {view: "090"}}
tasks: [identity]
backbones:
  - knn: {name: pixels, neighbours: 1}
  - densenet-fusion: {name: fusion, size: 64}
validation: {protocol: casia-a}
