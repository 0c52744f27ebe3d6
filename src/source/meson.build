source_sources = files(
  'adviser.c',
  'axis.c',
  'chart.c',
  'draw.c',
  'drawn.c',
  'extent.c',
  'grid.c',
  'lattice.c',
  'puzzle.c',
  'sample.c',
  'source.c',
  'taken.c',
)

source = declare_dependency(
  link_with: static_library('source', source_sources, c_args: exact_math_args, dependencies: [spec, search]),
  dependencies: [spec, search],
)
