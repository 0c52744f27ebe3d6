foreach name : [
  'appended_lines_check',
  'attempts',
  'checkpoint_watch',
  'cpu_throttle',
  'file_classifier',
  'file_rows',
  'gpu_check',
  'gpu_sampler',
  'memory_watch',
  'metric_tail',
  'output_spool',
  'python_command',
  'readiness_probe',
  'secret_scanner',
  'replica_monitor',
  'usage_sampler',
]
  unit_tests += {'agent_' + name: [files(name + '.c'), agent]}
endforeach
