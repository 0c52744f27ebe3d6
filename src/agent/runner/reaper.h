/* Terminates a process's descendants. The caller is a subreaper, so they include children that
 * called setsid() or whose parent has exited. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Makes this process a subreaper, which becomes the parent of its orphaned descendants. */
void reaper_adopt_orphans(void);

/* True if a child, which may have exited and not been reaped, is in another process group. */
bool reaper_has_children_outside(pid_t group);

/* Sends SIGTERM to every descendant outside the process group `keep_group`. The children in
 * `spared_group` are left alone with all their descendants. Either group may be 0. */
void reaper_terminate(pid_t keep_group, pid_t spared_group);

/* Sends the signal to every descendant. */
void reaper_signal(int signal);

/* Kills and reaps every child that is not in `keep`, with all its descendants. Returns once they
 * are gone. */
void reaper_kill(const pid_t *keep, size_t keep_len);

/* Like reaper_kill(), but keeps the children that are in a process group, which may be 0. */
void reaper_kill_outside(pid_t spared_group);
