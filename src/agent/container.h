/* What an agent can do only in a container of its own. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Gives a user whom the image does not know a name, and any user a home and a temporary folder that
 * can be written, so that `pip install` and the caches of ML libraries work. What pip installs in
 * the home comes onto the PATH. */
MUST_CHECK int container_furnish(const char *work_dir, struct error *err);

/* True if no mount point lies between two folders. Against "/", false means a volume. */
bool container_is_same_mount(const char *a, const char *b);

/* In bytes; 0 if there is none, or it is unknown. */
int64_t container_memory_limit(void);

/* What its processes and its shared memory hold, without the page cache; 0 if unknown. */
int64_t container_memory_in_use(void);

/* How many of the container's processes the kernel has killed for lack of memory; 0 if unknown. */
int64_t container_count_oom_kills(void);

/* How much lies in /dev/shm, which counts against the memory of every later task. What has no name
 * is left out: it belongs to a task that still runs, and goes with it. */
int64_t container_shared_bytes(void);
