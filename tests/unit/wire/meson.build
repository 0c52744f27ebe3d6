foreach name : [
  'message',
  'transfer',
]
  unit_tests += {'wire_' + name: [files(name + '.c'), wire]}
endforeach
