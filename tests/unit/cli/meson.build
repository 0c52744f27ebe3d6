foreach name : [
  'task_list',
  'usage',
]
  unit_tests += {'cli_' + name: [files(name + '.c'), cli]}
endforeach
