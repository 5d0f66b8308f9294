# The field's standard: train on the first 74 subjects, and match the rest across views.
train_subjects: 74
across_views: true
galleries:
  - name: nm
    walks: [nm-01, nm-02, nm-03, nm-04]
    probes: {nm: [nm-05, nm-06], bg: [bg-01, bg-02], cl: [cl-01, cl-02]}
