shrinkage: {low: 0.01, high: 1, log: true}
# Searched only when the study sets one of these numbers of fine-tuning epochs.
learning_rate: {low: 1e-5, high: 1e-3, log: true, when: {epochs: [1, 2, 3, 5, 10, 20]}}
