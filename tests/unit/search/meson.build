foreach name : [
  'grid',
  'numerics',
  'random',
  'search',
]
  unit_tests += {'search_' + name: [files(name + '.c'), search]}
endforeach
