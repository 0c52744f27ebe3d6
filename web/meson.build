# The page is these files, joined in this order. src/ui/page.c embeds the two results.
chart_js = '/usr/share/javascript/chart.js/chart.min.js'
if not import('fs').is_file(chart_js)
  error('Chart.js 3 is not at ' + chart_js + '; on Debian, install libjs-chart.js')
endif

scripts = files(
  'script/strict.js',
  chart_js,
  'script/focus.js',
  'script/dom.js',
  'script/axis_scale.js',
  'script/format.js',
  'script/theme.js',
  'script/data_source.js',
  'script/status.js',
  'script/task.js',
  'script/run.js',
  'script/address.js',
  'script/brush.js',
  'script/search.js',
  'script/selection.js',
  'script/picking.js',
  'script/plot.js',
  'script/charts/controls.js',
  'script/charts/marks.js',
  'script/charts/value_axis.js',
  'script/charts/task_colours.js',
  'script/charts/quantities.js',
  'script/charts/dot_chart.js',
  'script/charts/scatter_axis.js',
  'script/charts/curve_math.js',
  'script/charts/curve_store.js',
  'script/charts/curve_chart.js',
  'script/charts/curve_grid.js',
  'script/charts/metric_chips.js',
  'script/views/best_so_far.js',
  'script/views/curves.js',
  'script/views/trial_curves.js',
  'script/views/differences.js',
  'script/views/scatter.js',
  'script/views/task_detail.js',
  'script/views/task_files.js',
  'script/views/filters.js',
  'script/views/importance.js',
  'script/views/worker_lanes.js',
  'script/views/brush_keys.js',
  'script/views/parallel_coordinates.js',
  'script/views/steering.js',
  'script/views/summary.js',
  'script/views/table_columns.js',
  'script/views/task_row.js',
  'script/views/task_table.js',
  'script/views/timeline.js',
  'script/run_page.js',
  'script/run_list_page.js',
  'script/main.js',
)
styles = files(
  'style/theme.css',
  'style/base.css',
  'style/layout.css',
  'style/filters.css',
  'style/charts.css',
  'style/compare.css',
  'style/tables.css',
  'style/detail.css',
)
join = { 'command': ['cat', '@INPUT@'], 'capture': true }
page_script = custom_target('page.js', input: scripts, output: 'page.js', kwargs: join)
page_style = custom_target('page.css', input: styles, output: 'page.css', kwargs: join)

# The compiler cannot see what .incbin reads. This header changes with the page, so it rebuilds.
web_dir_header = custom_target(
  'web_dir.h',
  input: [page_script, page_style],
  output: 'web_dir.h',
  command: [
    ['sh', '-c', '''echo "#define WEB_DIR $0$(dirname "$1")$0 /* $(cat "$@" | cksum) */"'''],
    ['"', '@INPUT@'],
  ],
  capture: true,
)
