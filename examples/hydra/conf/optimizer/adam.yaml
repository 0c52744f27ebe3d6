solver: adam
learning_rate_init: 0.001
