# These need nothing but libc, so the agent is built from them too.
base_libc_sources = files(
  'alloc.c',
  'arena.c',
  'buf.c',
  'claim.c',
  'clock.c',
  'copy_plan.c',
  'csv.c',
  'error.c',
  'fs.c',
  'glob.c',
  'listing.c',
  'listing_lines.c',
  'number.c',
  'ports.c',
  'proc.c',
  'shell.c',
  'socket.c',
  'strlist.c',
  'text.c',
  'tree.c',
  'wildcard.c',
)

base_library = static_library(
  'base',
  base_libc_sources,
  'base64.c',
  'json.c',
  'knob.c',
  'self.c',
  'spawn.c',
  'trust.c',
  dependencies: [headers, jansson],
  implicit_include_directories: false, # or these headers would hide libc's of the same names
)
base = declare_dependency(link_with: base_library, dependencies: [headers, jansson, libm])
