foreach name : [
  'usage',
]
  unit_tests += {'cli_' + name: [files(name + '.c'), cli]}
endforeach
