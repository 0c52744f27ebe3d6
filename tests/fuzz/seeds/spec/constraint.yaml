command: train ${args}
method: sobol
parameters:
  width: {min: 8, max: 64}
  net: {values: [{heads: 2}, {heads: 3}]}
  opt: {values: [sgd, adam]}
  momentum: {min: 0.0, max: 1.0, when: {opt: sgd}}
constraint: [width % net.heads == 0, "opt == 'adam' or momentum < 0.5"]
try_first: [{width: 9}]
