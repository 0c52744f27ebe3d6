/* Set-up and measurements for an agent that has a container to itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Makes sure that USER is set and that HOME and TMPDIR are writable, even for a user whom the
 * image does not know, so that `pip install` and the caches of ML libraries work. It also puts
 * ~/.local/bin on the PATH. */
MUST_CHECK int container_prepare_env(const char *work_dir, struct error *err);

/* True if both folders are on the same mount. With "/" as one of them, false means that the
 * other is on a volume. */
bool container_is_same_mount(const char *a, const char *b);

/* Returns the memory limit in bytes, or 0 if there is none or it is unknown. */
int64_t container_memory_limit(void);

/* Returns the bytes of anonymous and shared memory, without the page cache, or 0 if unknown. */
int64_t container_memory_in_use(void);

/* Returns how many of the container's processes the OOM killer has killed, or 0 if unknown. */
int64_t container_count_oom_kills(void);

/* Returns the size of the files in /dev/shm, which count against the memory of every later task.
 * Unlinked files are left out, because they are freed when their task ends. */
int64_t container_shared_bytes(void);
