"""From a study file to validated models, occlusions and protocols."""
