http_needs = [base, libcurl, libevent, libevent_http, wslay]
http_library = static_library(
  'http',
  'ca_bundle.c',
  'curl_setup.c',
  'header_values.c',
  'proxy_choice.c',
  'server.c',
  'url.c',
  'websocket_client.c',
  dependencies: http_needs,
)
http = declare_dependency(link_with: http_library, dependencies: http_needs)
