head: {low: 0, high: 0.3}
legs: {low: 0.1, high: 0.5}
gamma: {low: 0.3, high: 2, log: true}
