kube_needs = [spec, http, wslay]
kube_library = static_library(
  'kube',
  'access.c',
  'api.c',
  'client.c',
  'credential.c',
  'curl_setup.c',
  'exec_plugin.c',
  'http.c',
  'kinds.c',
  'kubeconfig.c',
  'kubeconfig_field.c',
  'kubeconfig_user.c',
  'list.c',
  'login.c',
  'path.c',
  'port_forward.c',
  'watch.c',
  'websocket.c',
  'websocket_upgrade.c',
  dependencies: kube_needs,
)
kube = declare_dependency(link_with: kube_library, dependencies: kube_needs)
