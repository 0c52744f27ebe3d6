unit_tests += {
  'agent_checkpoint': [files('checkpoint.c'), agent],
  'agent_crew': [files('crew.c'), agent],
  'agent_follower': [files('follower.c'), agent],
  'agent_gauge': [files('gauge.c'), agent],
  'agent_log_lines': [files('log_lines.c'), agent],
  'agent_masker': [files('masker.c'), agent],
  'agent_probe': [files('probe.c'), agent],
  'agent_relevance': [files('relevance.c'), agent],
  'agent_replica': [files('replica.c'), agent],
  'agent_rows': [files('rows.c'), agent],
  'agent_sampler': [files('sampler.c'), [agent, threads]],
  'agent_spool': [files('spool.c'), agent],
}
