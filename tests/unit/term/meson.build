foreach name : [
  'ansi_filter',
  'csv_writer',
  'line_chart',
  'yaml_writer',
]
  unit_tests += {'term_' + name: [files(name + '.c'), cli]}
endforeach
