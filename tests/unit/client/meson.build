foreach name : [
  'code_digest',
  'credential_files',
  'gitignore',
  'importance',
  'spec_diff',
  'warm_start',
]
  unit_tests += {'client_' + name: [files(name + '.c'), cli]}
endforeach
