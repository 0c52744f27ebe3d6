foreach name : [
  'store',
]
  unit_tests += {'store_' + name: [files(name + '.c'), [store, sqlite]]}
endforeach
