foreach name : [
  'auth',
  'image_name',
  'layer_python_scan',
  'oci',
]
  unit_tests += {'image_' + name: [files(name + '.c'), image]}
endforeach
