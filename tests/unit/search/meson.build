foreach name : [
  'best_scores',
  'constraint',
  'grid',
  'hypervolume_gain',
  'lead_significance',
  'methods',
  'numerics',
  'outside_trials',
  'pareto_front',
  'objectives',
  'random',
  'screening',
]
  unit_tests += {'search_' + name: [files(name + '.c'), search]}
endforeach
