term_needs = [base]
term_library = static_library(
  'term',
  'ansi_filter.c',
  'csv_writer.c',
  'line_chart.c',
  'progress_bar.c',
  'raw_mode.c',
  'redraw.c',
  'run_tool.c',
  'terminal.c',
  'text_table.c',
  'wait_notice.c',
  'yaml_writer.c',
  dependencies: term_needs,
)
term = declare_dependency(link_with: term_library, dependencies: term_needs)
