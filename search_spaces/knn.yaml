neighbours: {low: 1, high: 30, log: true}
weighting: {choices: [uniform, distance]}
size: {choices: [16, 32, null]}
