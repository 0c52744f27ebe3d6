foreach name : [
  'api_types',
  'storage_limit',
]
  unit_tests += {'coordinator_' + name: [files(name + '.c'), coordinator]}
endforeach
