foreach name : [
  'capacity',
  'cluster',
  'condition',
  'document',
  'goal',
  'inline_file',
  'katib',
  'launch',
  'layers',
  'lints',
  'profile',
  'queue',
  'reference',
  'service',
  'set_option',
  'spec',
  'stored_spelling',
  'sweep_controls',
]
  unit_tests += {'spec_' + name: [files(name + '.c'), search]}
endforeach
