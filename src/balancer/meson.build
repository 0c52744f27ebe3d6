balancer_needs = [base, libevent]
balancer_library = static_library(
  'balancer',
  'balancer.c',
  'loopback.c',
  'remote.c',
  'replica_pool.c',
  'supervisor.c',
  'tcp_proxy.c',
  dependencies: balancer_needs,
)
balancer = declare_dependency(link_with: balancer_library, dependencies: balancer_needs)
