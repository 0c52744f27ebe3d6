foreach name : [
  'code_digest',
  'credentials',
  'gitignore',
  'importance',
  'spec_diff',
  'warm_start',
]
  unit_tests += {'client_' + name: [files(name + '.c'), cli]}
endforeach
