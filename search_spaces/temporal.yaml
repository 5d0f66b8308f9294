tolerance: {low: 0.03, high: 1, log: true}
