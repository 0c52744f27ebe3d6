/* Uses inotify to tell whether a task first read a file or first wrote it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Callers watch no more than this, because the kernel limits each user's watches. */
#define READ_WATCH_MAX_FILES 1024

enum first_use {
    FIRST_USE_UNKNOWN, /* the file is not watched */
    FIRST_USE_NONE,
    FIRST_USE_READ,
    FIRST_USE_WRITE,
};

/* A zeroed struct watches nothing. */
struct read_watch {
    bool is_open;
    int fd;
    struct watched_file *files;
    size_t len;
    bool ignores_reads;
    bool doubts_reads;
};

/* Removes all watches, ready for the next attempt. */
void read_watch_clear(struct read_watch *reads);

/* Watches a regular file, following a link. Returns an index for read_watch_first_use(). */
size_t read_watch_add(struct read_watch *reads, const char *path);

/* Like read_watch_add(), but reports only FIRST_USE_READ, once the file has been opened read-only
 * and closed. Writes are ignored, and so is reading through a descriptor that stays open. */
size_t read_watch_add_close_only(struct read_watch *reads, const char *path);

/* Processes the events since the last call. */
void read_watch_update(struct read_watch *reads);

/* Takes each file that has changed without an event as written. The kernel shows a change before
 * it sends the event, and the runner's own read in between would count as the task's first use. So
 * call this after seeing that a file has changed, and before opening it. */
void read_watch_note_writes(struct read_watch *reads);

/* The events do not say who reads, so call this before another process than the task's may do so.
 * Until read_watch_heed_reads(), a read then counts for nothing, or with `doubt` makes the file's
 * first use FIRST_USE_UNKNOWN. */
void read_watch_ignore_reads(struct read_watch *reads, bool doubt);
void read_watch_heed_reads(struct read_watch *reads);

enum first_use read_watch_first_use(const struct read_watch *reads, size_t file);

void read_watch_free(struct read_watch *reads);
