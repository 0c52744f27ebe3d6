# Each target's libraries, and the functions for which it has stand-ins.
fuzz_targets = {
  'cluster': [platform, []],
  'config': [spec, []],
  'expr': [spec, []],
  'files': [cli, ['fs_read', 'tool_run']],
  'image': [image, []],
  'journal': [metric, []],
  'kube': [
    platform,
    [
      'RAND_bytes',
      'curl_easy_perform',
      'curl_easy_recv',
      'curl_easy_send',
      'fs_read',
      'kube_transport_send',
      'thread_wait',
    ],
  ],
  'machine': [[agent, platform, redis], ['fopen64', 'fs_read', 'open64', 'recv', 'socket_dial']],
  'metric': [metric, []],
  'preload': [agent, []],
  'rows': [agent, []],
  'spec': [search, []],
  'text': [cli, []],
  'transfer': [wire, ['tree_create', 'tree_link_or_copy']],
  'wire': [wire, []],
}

foreach name, target : fuzz_targets
  link_args = ['-fsanitize=fuzzer']
  foreach function : target[1]
    link_args += '-Wl,--wrap=' + function
  endforeach
  executable('fuzz_' + name, name + '.c', dependencies: target[0], link_args: link_args)
endforeach
