"""The pieces of work. Each reads the outputs of those it needs; models never see the store."""
