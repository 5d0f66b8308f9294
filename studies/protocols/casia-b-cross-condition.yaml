# Enrol on normal walks, and probe with bags and coats, each view apart.
galleries:
  - name: nm
    walks: [nm-01, nm-02, nm-03, nm-04]
    probes: {bg: [bg-01, bg-02], cl: [cl-01, cl-02]}
