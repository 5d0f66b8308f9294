rank: {low: 8, high: 256, log: true}
