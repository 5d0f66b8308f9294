# Transformers, and pretrained networks, want the low end of this range.
learning_rate: {low: 1e-5, high: 3e-3, log: true}
weight_decay: {choices: [0, 0.05]}
shift: {low: 0, high: 0.1}
