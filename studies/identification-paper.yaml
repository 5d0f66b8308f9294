# The identification paper: body, arms, legs and their fusion, each view and condition apart.
# Copy it with `gaitray init identification-paper`, beside your copy of CASIA-B.
name: identification-paper
paper: identification
data:
  path: casia-b-gei
tasks: [identity]
backbones:
  - densenet-fusion: {name: body, regions: [body], epochs: 3}
  - densenet-fusion: {name: arms, regions: [arms], epochs: 3}
  - densenet-fusion: {name: legs, regions: [legs], epochs: 3}
  - densenet-fusion: {name: fusion, epochs: 3}
  - knn: {name: pixels, neighbours: 1}
validation: {protocol: casia-b-same-condition, repeats: 3}
