foreach name : [
  'replay',
  'stopper',
]
  unit_tests += {'stopping_' + name: [files(name + '.c'), stopping]}
endforeach
unit_tests += {'stopping_auto_rule': [files('auto_rule.c'), [stopping, search]]}
