# As casia-c, but models train on all walks of the first 24 subjects, and match the rest.
train_subjects: 24
galleries:
  - name: fn
    walks: [fn00, fn01]
    probes: {fn: [fn02, fn03], fs: [fs00, fs01], fq: [fq00, fq01], fb: [fb00, fb01]}
