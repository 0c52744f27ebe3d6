ui_needs = [client]
ui_library = static_library(
  'ui',
  'log_tail.c',
  'page.c',
  'report_data.c',
  'run_connection.c',
  'run_list.c',
  'run_queries.c',
  'server.c',
  'task_files.c',
  web_dir_header,
  dependencies: ui_needs,
)
ui = declare_dependency(link_with: ui_library, dependencies: ui_needs)
