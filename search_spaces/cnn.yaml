learning_rate: {low: 1e-4, high: 1e-2, log: true}
weight_decay: {choices: [0, 0.01, 0.1]}
dropout: {low: 0, high: 0.7}
width: {choices: [16, 32]}
dense: {choices: [64, 128, 256]}
shift: {low: 0, high: 0.1}
