max_depth: {choices: [4, 8, 16, null]}
min_samples_leaf: {low: 1, high: 16, log: true}
max_features: {choices: [sqrt, log2]}
size: {choices: [16, 32, null]}
