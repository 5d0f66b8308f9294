# CASIA-A's side views: one walk in each direction is enrolled, and the other two probe.
galleries:
  - {name: side, walks: ["00_1", "00_2"], probes: {side: ["00_3", "00_4"]}}
