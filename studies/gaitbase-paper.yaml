# GaitBase with its published settings (Fan et al., CVPR 2023), across the views of CASIA-B.
# It needs a GPU. Copy it with `gaitray init gaitbase-paper`, and run
#   gaitray prepare CASIA_B_SILHOUETTES casia-b --frames
name: gaitbase-paper
note: >-
  gaitray's authors have not run these settings. The paper reports rank-1 of 97.6, 94.0 and 77.4%
  (nm, bg, cl), with its own alignment and augmentation.
data: {path: casia-b}
tasks: [identity]
backbones:
  - gaitbase:
      width: 64
      patch: 1
      strips: 16
      embedding: 256
      batch_size: 128
      walks: 16
      frames: 30
      steps: 60000
      optimiser: sgd
      learning_rate: 0.1
      weight_decay: 0.0005
      margin: 0.2
validation: {protocol: casia-b-cross-view}
