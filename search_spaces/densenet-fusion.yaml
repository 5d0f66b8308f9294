shrinkage: {low: 0.01, high: 1, log: true}
learning_rate:
  low: 1e-5
  high: 1e-3
  log: true
  when:  # only fine-tuning has one; for more epochs than these, copy this file and add yours
    epochs: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 25, 30, 40, 50]
