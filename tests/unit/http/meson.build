foreach name : [
  'proxy',
  'url',
]
  unit_tests += {'http_' + name: [files(name + '.c'), http]}
endforeach
