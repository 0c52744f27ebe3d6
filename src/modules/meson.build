# The compiler does not track what .incbin reads. This header has a checksum of the modules, so
# changing one rebuilds the library.
modules_dir_header = custom_target(
  'modules_dir.h',
  input: files(
    'drover.py',
    'sitecustomize.py',
    'wandb.py',
    '_drover_after_import.py',
    '_drover_joblib.py',
    '_drover_keras.py',
    '_drover_lightning.py',
    '_drover_log.py',
    '_drover_metadata.py',
    '_drover_preload/__init__.py',
    '_drover_preload/attempt.py',
    '_drover_preload/cached.py',
    '_drover_preload/changed_packages.py',
    '_drover_preload/context.py',
    '_drover_preload/hazards.py',
    '_drover_preload/hidden_libraries.py',
    '_drover_preload/import_graph.py',
    '_drover_preload/intercept.py',
    '_drover_preload/library.py',
    '_drover_preload/loader.py',
    '_drover_preload/native.py',
    '_drover_preload/plan.py',
    '_drover_preload/proc_title.py',
    '_drover_preload/processes.py',
    '_drover_preload/random_draws.py',
    '_drover_preload/record.py',
    '_drover_preload/recorder.py',
    '_drover_preload/request.py',
    '_drover_preload/server.py',
    '_drover_preload/source.py',
    '_drover_preload/watch.py',
    '_drover_ray.py',
    '_drover_runs.py',
    '_drover_stand_in.py',
    '_drover_startup.py',
    '_drover_sweep.py',
    '_drover_tensorboardx.py',
    '_drover_wandb_patch.py',
    '../../python/drover/_task.py',
  ),
  output: 'modules_dir.h',
  command: [
    ['sh', '-c', '''echo "#define MODULES_DIR $0$(dirname "$1")$0 /* $(cat "$@" | cksum) */"'''],
    ['"', '@INPUT@'],
  ],
  capture: true,
)

modules_sources = files('embedded_python_modules.c')
modules_build_dir = meson.current_build_dir()
modules_library = static_library('modules', modules_sources, modules_dir_header, dependencies: base)
modules = declare_dependency(link_with: modules_library, dependencies: base)
