stopping_needs = [spec, metric]
stopping_library = static_library(
  'stopping',
  'auto/auto_rule.c',
  'auto/curve_sketch.c',
  'auto/forecast.c',
  'auto/promotion.c',
  'auto/rung_table.c',
  'auto/trial_order.c',
  'fixed_rule.c',
  'replay.c',
  'rungs.c',
  'sorted_scores.c',
  'stopper.c',
  dependencies: stopping_needs,
)
stopping = declare_dependency(link_with: stopping_library, dependencies: stopping_needs)
