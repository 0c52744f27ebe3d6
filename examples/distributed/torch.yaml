name: ddp
command: torchrun train.py --save ${checkpoint_dir}
nodes: 2
metric: {name: loss, step: epoch}
