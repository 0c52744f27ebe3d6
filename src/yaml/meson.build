yaml_needs = [base, libyaml]
yaml_library = static_library(
  'yaml',
  'document.c',
  'emit.c',
  'expect.c',
  'node.c',
  'scalar.c',
  'syntax.c',
  dependencies: yaml_needs,
)
yaml = declare_dependency(link_with: yaml_library, dependencies: yaml_needs)
