/* Waits for a command that shares this process's terminal and process group. The keys that signal,
 * such as Ctrl-C and Ctrl-Z, reach the command directly, and it decides what they mean. */
#pragma once

#include <sys/types.h>

/* Blocks SIGCHLD and the signals that would end this process, and makes it a subreaper. Returns a
 * descriptor from which to read them, or -1 with errno set. */
int foreground_open_signals(void);

/* Waits until the command has exited, and then ends whatever it left running. Meanwhile, a signal
 * that was sent to this process alone is passed on to all its descendants. Returns the command's
 * status as a shell gives it. */
int foreground_wait(pid_t command, int signal_fd);
