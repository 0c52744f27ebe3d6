wire_sources = files(
  'channel.c',
  'codec.c',
  'link.c',
  'mask.c',
  'message.c',
  'mirror.c',
  'porter.c',
  'transfer.c',
  'workspace.c',
)

wire_library = static_library('wire', wire_sources, 'log_piece.c', 'submission.c', dependencies: base)
wire = declare_dependency(link_with: wire_library, dependencies: base)
