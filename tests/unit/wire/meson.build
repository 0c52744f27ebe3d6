foreach name : [
  'connection',
  'message',
  'transfer',
]
  unit_tests += {'wire_' + name: [files(name + '.c'), wire]}
endforeach
