learning_rate: {low: 1e-3, high: 1e-2, log: true}
weight_decay: {choices: [0, 0.05, 0.5]}
width: {choices: [8, 16, 32]}
shift: {low: 0, high: 0.1}
