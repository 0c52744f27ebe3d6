foreach name : [
  'process',
  'replica_pool',
]
  unit_tests += {'balancer_' + name: [files(name + '.c'), balancer]}
endforeach
