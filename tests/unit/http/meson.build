foreach name : [
  'proxy',
]
  unit_tests += {'http_' + name: [files(name + '.c'), http]}
endforeach
