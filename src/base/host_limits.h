/* How much CPU and memory this process may use. */
#pragma once

#include <stdint.h>

/* Returns the number of cores in the process's affinity mask. */
int64_t host_limits_count_cores(void);

/* Each returns the lowest limit of the process's cgroup and those above it, of either version, in
 * thousandths of a core or in bytes, or 0 if there is none. `root` is put before /proc and /sys, so
 * it is "" except in tests. */
int64_t host_limits_read_cpu(const char *root);
int64_t host_limits_read_memory(const char *root);
