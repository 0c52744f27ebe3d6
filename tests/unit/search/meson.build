foreach name : [
  'best_scores',
  'constraint',
  'front',
  'grid',
  'lead_test',
  'methods',
  'numerics',
  'pareto_front',
  'objectives',
  'random',
  'screening',
]
  unit_tests += {'search_' + name: [files(name + '.c'), search]}
endforeach
