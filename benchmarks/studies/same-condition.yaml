# The identification paper's protocol, with a frozen trunk.
name: same-condition
paper: identification
data: {path: casia-b-gei}
tasks: [identity]
backbones:
  - knn: {name: pixels, neighbours: 1}
  - densenet-fusion: {name: body, regions: [body]}
  - densenet-fusion: {name: fusion}
validation: {protocol: casia-b-same-condition}
