store_library = static_library(
  'store',
  'damage.c',
  'header.c',
  'layout.c',
  'migration.c',
  'records.c',
  'store.c',
  'table.c',
  dependencies: [wire, sqlite],
)
store = declare_dependency(link_with: store_library, dependencies: wire)
