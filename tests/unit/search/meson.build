foreach name : [
  'constraint',
  'grid',
  'methods',
  'numerics',
  'random',
]
  unit_tests += {'search_' + name: [files(name + '.c'), search]}
endforeach
