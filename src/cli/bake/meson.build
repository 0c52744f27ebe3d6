bake_sources = files(
  'bake.c',
  'bakery.c',
  'base.c',
  'cache.c',
  'command.c',
  'context.c',
  'dockerfile.c',
  'packages.c',
  'pip.c',
  'requirements.c',
  'veil.c',
)
