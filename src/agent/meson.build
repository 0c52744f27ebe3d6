agent_sources = files(
  'agent.c',
  'appends.c',
  'boot.c',
  'chain_save.c',
  'checkpoint.c',
  'command.c',
  'config_file.c',
  'connections.c',
  'container.c',
  'copier.c',
  'crew.c',
  'editable.c',
  'errand.c',
  'files.c',
  'folder_check.c',
  'follower.c',
  'gauge.c',
  'gpu_report.c',
  'handback.c',
  'hold.c',
  'install.c',
  'job.c',
  'latest_checkpoint.c',
  'lister.c',
  'log_lines.c',
  'masker.c',
  'meter.c',
  'oom.c',
  'outputs.c',
  'probe.c',
  'python.c',
  'readable.c',
  'reads.c',
  'reaper.c',
  'replica.c',
  'restore.c',
  'runner.c',
  'runner_state.c',
  'sampler.c',
  'save_list.c',
  'saves.c',
  'set_up.c',
  'slot.c',
  'spare.c',
  'spool.c',
  'torn.c',
  'uplink.c',
  'view.c',
  'view_place.c',
  'watchdog.c',
  'workdir.c',
  'writers.c',
)

agent_library = static_library('agent', agent_sources, dependencies: [wire, modules])
agent = declare_dependency(link_with: agent_library, dependencies: [wire, modules])

# The agent that is embedded: static against musl, so that it runs anywhere. Sanitizers need glibc.
if get_option('b_sanitize') != 'none'
  agent_program = executable('drover-agent', 'main.c', dependencies: agent)
else
  agent_program = custom_target(
    'drover-agent',
    input: ['main.c', agent_sources, modules_sources, wire_sources, base_libc_sources],
    output: 'drover-agent',
    # Meson tracks the headers for these libraries, and so rebuilds this with them.
    depends: [agent_library, modules_library, wire_library, base_library],
    command: [musl_static, '-I' + modules_build_dir, '-o', '@OUTPUT@', '@INPUT@'],
  )
endif
