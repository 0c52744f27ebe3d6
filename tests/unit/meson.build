cmocka = dependency('cmocka')

# Each folder adds 'name': [its sources, the libraries under test].
unit_tests = {}
subdir('base')
subdir('term')
subdir('http')
subdir('wire')
subdir('agent')
subdir('metric')
subdir('spec')
subdir('search')
subdir('stopping')
subdir('store')
subdir('engine')
subdir('image')
subdir('balancer')
subdir('platform')
subdir('coordinator')
subdir('client')
subdir('cli')

foreach name, parts : unit_tests
  program = executable(
    'test_' + name,
    parts[0],
    c_args: '-DTESTS_DIR="@0@"'.format(meson.project_source_root() / 'tests'),
    dependencies: [cmocka, parts[1]],
  )
  test(name, program, timeout: 600)
endforeach
