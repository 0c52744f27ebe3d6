cmocka = dependency('cmocka')

# Each folder adds 'name': [its sources, the libraries under test].
unit_tests = {}
subdir('base')
subdir('cli')
subdir('wire')
subdir('agent')
subdir('metric')
subdir('spec')
subdir('search')
subdir('source')
subdir('policy')
subdir('store')
subdir('engine')
subdir('kube')
subdir('image')
subdir('balancer')
subdir('backend')
subdir('coordinator')

foreach name, parts : unit_tests
  program = executable(
    'test_' + name,
    parts[0],
    c_args: '-DTESTS_DIR="@0@"'.format(meson.project_source_root() / 'tests'),
    dependencies: [cmocka, parts[1]],
  )
  test(name, program, timeout: 300)
endforeach
