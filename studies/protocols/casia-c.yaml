# CASIA-C: enrol two normal walks, and probe with the other two, and with slow, fast and bag walks.
galleries:
  - name: fn
    walks: [fn00, fn01]
    probes: {fn: [fn02, fn03], fs: [fs00, fs01], fq: [fq00, fq01], fb: [fb00, fb01]}
