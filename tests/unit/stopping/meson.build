foreach name : [
  'replay',
  'stopper',
]
  unit_tests += {'stopping_' + name: [files(name + '.c'), stopping]}
endforeach
