# The identification paper's protocol: each view and each walking condition apart.
galleries:
  - {name: nm, walks: [nm-01, nm-02, nm-03, nm-04], probes: {nm: [nm-05, nm-06]}}
  - {name: bg, walks: [bg-01], probes: {bg: [bg-02]}}
  - {name: cl, walks: [cl-01], probes: {cl: [cl-02]}}
