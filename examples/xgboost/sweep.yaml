name: trees
command: python3 train.py ${args}
metric: {name: eval-auc}
parameters:
  eta: {values: [0.5, 0.1]}
  max_depth: {values: [4, 8]}
