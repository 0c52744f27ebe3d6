name: pi
command: python3 pi.py
launcher: ray
nodes: 2
resources: {cpu: 1}
