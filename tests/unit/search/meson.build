foreach name : [
  'constraint',
  'grid',
  'lead_test',
  'methods',
  'numerics',
  'pareto_front',
  'random',
]
  unit_tests += {'search_' + name: [files(name + '.c'), search]}
endforeach
