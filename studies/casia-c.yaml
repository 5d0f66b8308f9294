# Unseen walkers of CASIA-C behind things that move: a GEI against a sequence network, and restoring
# from other frames against restoring the GEI. Copy it with `gaitray init casia-c`, and run
#   gaitray prepare CASIA_C_SILHOUETTES casia-c --frames
name: casia-c
data: {path: casia-c}
tasks: [identity]
occlusions: [fence, wall, crowd, crop, gaps]
restoration:
  modes: [none, specific]
  methods: [temporal, best]
backbones: [knn, gaitbase]
validation: {protocol: casia-c-unseen}
