solver: sgd
learning_rate_init: 0.1
momentum: 0.9
