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

unit_tests += {
  'engine_attempt': [files('attempt.c'), rig],
  'engine_autoscale': [files('autoscale.c'), rig],
  'engine_blame': [files('blame.c'), rig],
  'engine_capture': [files('capture.c'), rig],
  'engine_commits': [files('commits.c'), rig],
  'engine_custody': [files('custody.c'), rig],
  'engine_gang': [files('gang.c'), rig],
  'engine_intake': [files('intake.c'), rig],
  'engine_news': [files('news.c'), rig],
  'engine_resume': [files('resume.c'), rig],
  'engine_rollout': [files('rollout.c'), rig],
  'engine_schedule': [files('schedule.c'), rig],
  'engine_sharing': [files('sharing.c'), rig],
  'engine_simulation': [simulation, rig],
  'engine_usage': [files('usage.c'), rig],
}
