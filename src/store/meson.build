store_library = static_library(
  'store',
  'corruption.c',
  'migration.c',
  'run_paths.c',
  'sql_table.c',
  'sqlite_header.c',
  'store.c',
  'store_records.c',
  'tables.c',
  dependencies: [wire, sqlite],
)
store = declare_dependency(link_with: store_library, dependencies: wire)
