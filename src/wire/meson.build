wire_sources = files(
  'agent_paths.c',
  'binary_codec.c',
  'connection.c',
  'dir_sync.c',
  'folder_transfer.c',
  'message.c',
  'private_copy_plan.c',
  'secret_mask.c',
  'volume_helper.c',
)

wire_library = static_library('wire', wire_sources, 'log_chunk.c', 'submission.c', dependencies: model)
wire = declare_dependency(link_with: wire_library, dependencies: model)
