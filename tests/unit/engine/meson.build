fixture_library = static_library('engine_fixture', 'fake_workers.c', 'fixture.c', dependencies: [cmocka, engine])
fixture = declare_dependency(link_with: fixture_library, dependencies: engine)

simulation = files(
  'sim/adding.c',
  'sim/agent.c',
  'sim/command.c',
  'sim/coordinator.c',
  'sim/faults.c',
  'sim/finish.c',
  'sim/folders.c',
  'sim/invariants.c',
  'sim/lifetime.c',
  'sim/main.c',
  'sim/repeats.c',
  'sim/steering.c',
    'sim/team.c',
  'sim/sharing_invariants.c',
  'sim/world.c',
)

unit_tests += {'engine_simulation': [simulation, fixture]}
unit_tests += {'engine_auto_packing': [files('auto_packing.c', 'simulated_gpu.c'), fixture]}

foreach name : [
  'attempt',
  'autoscale_driver',
  'item_batching',
  'checkpoint_retention',
  'fair_shares',
  'gang',
  'gang_contention',
  'gpu_packing',
  'log_capture',
  'measures',
  'packing_models',
  'quota_sharing',
  'redis_items',
  'skipped_report_rewind',
  'sleep',
  'sleep_simulation',
  'resumed_reports',
  'rollout',
  'scaling_rule',
  'schedule',
  'stalls',
  'steering_log',
  'task_pause',
  'trial_extent',
  'trials',
  'worker_events',
  'worker_health',
  'worker_usage',
]
  unit_tests += {'engine_' + name: [files(name + '.c'), fixture]}
endforeach
