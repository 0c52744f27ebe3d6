name: mlp
command: python3 train.py ${args_hydra}
metric: {name: val accuracy}
parameters:
  optimizer: {values: [sgd, adam]}
  model.hidden: {values: [[32], [64, 64]]}
