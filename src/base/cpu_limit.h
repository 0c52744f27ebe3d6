/* How much CPU this process may use. */
#pragma once

#include <stdint.h>

/* Returns the number of cores in the process's affinity mask. */
int64_t cpu_count_cores(void);

/* Returns the lowest CPU limit of the process's cgroup and those above it, of either version, in
 * thousandths of a core. Returns 0 if there is none. `root` is put before /proc and /sys, so it is
 * "" except in tests. */
int64_t cpu_read_limit(const char *root);
