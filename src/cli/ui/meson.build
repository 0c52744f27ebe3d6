ui_sources = files(
  'directory.c',
  'dossier.c',
  'line.c',
  'log_tail.c',
  'page.c',
  'question.c',
  'report.c',
  'server.c',
  'ui.c',
)
ui_sources += web_dir_header
