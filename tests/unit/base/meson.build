foreach name : [
  'base64',
  'buf',
  'file_tree',
  'fs',
  'host_limits',
  'path_glob_match',
  'item_list',
  'json',
  'number',
  'path',
  'socket',
  'strlist',
  'text',
]
  unit_tests += {'base_' + name: [files(name + '.c'), base]}
endforeach
