http_needs = [base, libcurl, libevent, libevent_http]
http_library = static_library(
  'http',
  'proxy.c',
  'server.c',
  'url.c',
  dependencies: http_needs,
)
http = declare_dependency(link_with: http_library, dependencies: http_needs)
