wire_sources = files(
  'agent_paths.c',
  'connection.c',
  'codec.c',
  'private_copy_plan.c',
  'dir_sync.c',
  'message.c',
  'secret_mask.c',
  'transfer.c',
  'volume_helper.c',
)

wire_library = static_library('wire', wire_sources, 'log_chunk.c', 'submission.c', dependencies: model)
wire = declare_dependency(link_with: wire_library, dependencies: model)
