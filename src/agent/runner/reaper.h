/* Ends a process's descendants. The caller is a subreaper, so even a child that called setsid(), or
 * whose parent has exited, is still among them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Makes this process the parent of every orphan below it. */
void reaper_adopt_orphans(void);

/* Sends SIGTERM to every descendant outside the process group `spared_group`, which may be 0. */
void reaper_terminate(pid_t spared_group);

/* Kills and reaps every child but the `spared`, with all below them. Returns once they are gone. */
void reaper_kill(const pid_t *spared, size_t spared_len);
