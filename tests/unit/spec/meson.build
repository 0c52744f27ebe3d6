foreach name : [
  'cluster',
  'condition',
  'document',
  'expr',
  'goal_guess',
  'gpu_request',
  'inline_spec',
  'katib',
  'launch',
  'document_layers',
  'lints',
  'profile',
  'queue',
  'reference',
  'scaling',
  'service',
  'set_option',
  'spec',
  'stored_spelling',
  'sweep_controls',
]
  unit_tests += {'spec_' + name: [files(name + '.c'), search]}
endforeach
