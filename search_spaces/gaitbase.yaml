learning_rate: {low: 1e-3, high: 1e-2, log: true}
width: {choices: [8, 16]}
margin: {low: 0.1, high: 1}
shift: {low: 0, high: 0.06}
