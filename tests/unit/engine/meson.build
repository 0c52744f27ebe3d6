rig_library = static_library('rig', 'play.c', 'rig.c', dependencies: [cmocka, engine])
rig = declare_dependency(link_with: rig_library, dependencies: engine)

simulation = files(
  'sim/agent.c',
  'sim/checks.c',
  'sim/coordinator.c',
  'sim/folders.c',
  'sim/job.c',
  'sim/main.c',
  'sim/mishaps.c',
  'sim/world.c',
)

unit_tests += {'engine_simulation': [simulation, rig]}

foreach name : [
  'attempt',
  'autoscale',
  'batching',
  'checkpoints',
  'gang',
  'gpu_packing',
  'log_capture',
  'redis_items',
  'resume_check',
  'rollout',
  'scaling_rule',
  'schedule',
  'worker_events',
  'worker_health',
  'worker_usage',
]
  unit_tests += {'engine_' + name: [files(name + '.c'), rig]}
endforeach
