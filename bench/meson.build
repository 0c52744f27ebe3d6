# What the benchmarks call the libraries through. They build it when they need it.
executable('search-driver', 'search_driver.c', dependencies: search, build_by_default: false)
shared_module('stopping_shim', 'stopping_shim.c', dependencies: stopping, build_by_default: false)

# It drives the engine as the unit tests do.
replay_cmocka = dependency('cmocka', required: false, disabler: true)
executable(
  'replay-driver',
  'replay_driver.c',
  '../tests/unit/engine/fake_workers.c',
  '../tests/unit/engine/fixture.c',
  include_directories: '../tests/unit/engine',
  dependencies: [engine, replay_cmocka],
  build_by_default: false,
)
