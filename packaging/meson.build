custom_target(
  'launcher',
  input: ['launcher.c', base_libc_sources],
  output: 'launcher',
  depends: [base_library, wire_library],
  command: [musl_static, '-o', '@OUTPUT@', '@INPUT@'],
  build_by_default: get_option('b_sanitize') == 'none',
)
