shrinkage: {low: 0.01, high: 1, log: true}
learning_rate: {low: 1e-5, high: 1e-3, log: true, unless: {epochs: 0}}  # only fine-tuning has one
