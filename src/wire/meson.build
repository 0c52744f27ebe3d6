wire_sources = files(
  'agent_paths.c',
  'binary_codec.c',
  'connection.c',
  'dir_sync.c',
  'exec_link.c',
  'folder_transfer.c',
  'kept_connection.c',
  'message.c',
  'private_copy_plan.c',
  'rerun_request.c',
  'secret_mask.c',
  'tls_client.c',
  'volume_helper.c',
)

wire_needs = [model, bearssl, libssl]
wire_library = static_library(
  'wire',
  wire_sources,
  'log_chunk.c',
  'submission.c',
  'tls_key.c',
  'tls_server.c',
  dependencies: wire_needs,
)
wire = declare_dependency(link_with: wire_library, dependencies: wire_needs)
