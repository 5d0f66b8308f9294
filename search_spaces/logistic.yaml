penalty: {low: 1e-2, high: 1e2, log: true}
