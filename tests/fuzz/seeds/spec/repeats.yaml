command: train ${args} ${data.fold}
metric: {name: loss}
parameters: {lr: {values: [1, 2]}}
repeats: {seed: [0, 1, 2], data.fold: [a, {k: 1}]}
confirm: 2
