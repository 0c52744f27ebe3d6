foreach name : ['changes', 'chart', 'credentials', 'csv', 'digest', 'ignore', 'importance', 'sieve', 'usage', 'warm_start', 'yaml_writer']
  unit_tests += {'cli_' + name: [files(name + '.c'), cli]}
endforeach
