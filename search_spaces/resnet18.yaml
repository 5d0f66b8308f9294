learning_rate: {low: 3e-5, high: 1e-2, log: true}
weight_decay: {choices: [0, 0.01, 0.1]}
batch_size: {choices: [16, 32, 64]}
shift: {low: 0, high: 0.1}
