learning_rate: {low: 5e-5, high: 2e-3, log: true}
l1_weight: {low: 10, high: 1000, log: true}
kernel: {choices: [3, 4, 5, null]}
