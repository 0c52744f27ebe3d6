# These need nothing but libc, so the agent is built from them too.
base_libc_sources = files(
  'alloc.c',
  'arena.c',
  'buf.c',
  'clock.c',
  'csv.c',
  'error.c',
  'file_tree.c',
  'fs.c',
  'host_limits.c',
  'host_lock.c',
  'item_list_glob.c',
  'item_list_lines.c',
  'number.c',
  'path.c',
  'path_glob_match.c',
  'ports.c',
  'procfs.c',
  'shell_script_argv.c',
  'socket.c',
  'strlist.c',
  'test_override.c',
  'text.c',
  'wildcard.c',
)

base_library = static_library(
  'base',
  base_libc_sources,
  'base64.c',
  'json.c',
  'self_exe.c',
  'sha256.c',
  'spawn.c',
  'thread.c',
  'thread_pool.c',
  dependencies: [headers, jansson, libcrypto, libevent, threads],
  implicit_include_directories: false, # or these headers would hide libc's of the same names
)
base = declare_dependency(link_with: base_library, dependencies: [headers, jansson, libcrypto, libevent, libm, threads])
