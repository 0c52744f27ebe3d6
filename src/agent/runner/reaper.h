/* Terminates a process's descendants. The caller is a subreaper, so they include children that
 * called setsid() or whose parent has exited. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Makes this process a subreaper, which becomes the parent of its orphaned descendants. */
void reaper_adopt_orphans(void);

/* Sends SIGTERM to every descendant outside the process group `keep_group`, which may be 0. */
void reaper_terminate(pid_t keep_group);

/* Kills and reaps every child that is not in `keep`, with all its descendants. Returns once they
 * are gone. */
void reaper_kill(const pid_t *keep, size_t keep_len);
