foreach name : [
  'connection',
  'message',
  'folder_transfer',
]
  unit_tests += {'wire_' + name: [files(name + '.c'), wire]}
endforeach
