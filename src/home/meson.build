home_needs = [spec, term]
home_library = static_library(
  'home',
  'build_cache.c',
  'home.c',
  dependencies: home_needs,
)
home = declare_dependency(link_with: home_library, dependencies: home_needs)
