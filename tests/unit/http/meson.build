foreach name : [
  'proxy_choice',
  'url',
]
  unit_tests += {'http_' + name: [files(name + '.c'), http]}
endforeach
