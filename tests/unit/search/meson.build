foreach name : [
  'constraint',
  'grid',
  'lead_test',
  'methods',
  'numerics',
  'random',
]
  unit_tests += {'search_' + name: [files(name + '.c'), search]}
endforeach
