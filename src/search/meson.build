# Vectorising halves the time of a fit, and changes no result.
search_model_library = static_library(
  'search_model',
  'model/acquisition.c',
  'model/bayes.c',
  'model/encoded_space.c',
  'model/extrapolate.c',
  'model/front.c',
  'model/gp.c',
  'model/kernel.c',
  'model/lbfgs.c',
  'model/linalg.c',
  'model/quantile.c',
  'model/random_forest.c',
  'model/rng.c',
  'model/sample_stats.c',
  'model/scalarize.c',
  'model/sobol.c',
  'model/study_data.c',
  'model/top_k.c',
  'model/tpe.c',
  'model/warp.c',
  c_args: exact_math_args + ['-O3', '-fno-math-errno', '-fno-trapping-math'],
  dependencies: [metric, libm],
)
search_model = declare_dependency(link_with: search_model_library, dependencies: [metric, libm])

search_needs = [spec, search_model]
search_library = static_library(
  'search',
  'encoding.c',
  'grid_index.c',
  'grid_source.c',
  'lead_test.c',
  'methods.c',
  'model_sampler.c',
  'param_levels.c',
  'param_sample.c',
  'random_config.c',
  'sampled_source.c',
  'seen_configs.c',
  'size_warnings.c',
  'suggest_job.c',
  'task_source.c',
  'trial_table.c',
  c_args: exact_math_args,
  dependencies: search_needs,
)
search = declare_dependency(link_with: search_library, dependencies: search_needs)
