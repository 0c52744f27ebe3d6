unit_tests += {
  'image_contents': [files('contents.c'), image],
  'image_login': [files('login.c'), image],
  'image_name': [files('name.c'), image],
  'image_oci': [files('oci.c'), image],
}
