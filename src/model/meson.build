model_sources = files('gpu_quota.c', 'gpu_resource.c', 'ids.c', 'attempt_input_folders.c', 'records.c', 'task_list.c', 'worker_host.c')

model_library = static_library('model', model_sources, dependencies: base)
model = declare_dependency(link_with: model_library, dependencies: base)
