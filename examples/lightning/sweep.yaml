name: spiral
command: python3 train.py ${args}
metric: {name: val_loss}
parameters:
  lr: {values: [0.1, 0.03, 0.003]}
  hidden: {value: 64}
