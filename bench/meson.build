# What the benchmarks call the libraries through. They build it when they need it.
executable('search-driver', 'search_driver.c', dependencies: search, build_by_default: false)
shared_module('stopping_shim', 'stopping_shim.c', dependencies: stopping, build_by_default: false)
