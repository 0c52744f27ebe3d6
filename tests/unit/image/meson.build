foreach name : [
  'image_name',
  'layer_scan',
  'login',
  'oci',
]
  unit_tests += {'image_' + name: [files(name + '.c'), image]}
endforeach
