learning_rate: {low: 5e-4, high: 1e-2, log: true}
width: {choices: [8, 16, 32]}
