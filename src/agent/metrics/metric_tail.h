/* Follows one file, and gives each of its rows once, even if the file is rewritten. A file that
 * cannot be read is simply not there yet. It is opened only when it has changed. */
#pragma once

#include <sys/stat.h>

#include "agent/checkpoint/append_watch.h"
#include "agent/metrics/file_rows.h"
#include "agent/metrics/preexisting_files.h"
#include "agent/metrics/seen_rows.h"

enum follow_as {
    FOLLOW_ROWS,  /* see file_rows.h */
    FOLLOW_LINES, /* a log that only grows */
    FOLLOW_BYTES, /* in pieces of any length, with a form feed where the file starts again */
};

/* What is held back in case more belongs to it: the latest step of an event file, and a last line
 * that has no newline. */
enum follow_time {
    FOLLOW_RUNNING, /* the step is given once the file has been quiet for a moment */
    FOLLOW_COMMIT,  /* the step is given now */
    FOLLOW_KILLED,  /* the same, whatever it lacks */
    FOLLOW_EXITED,  /* and the line too */
};

struct metric_tail {
    char *path;
    enum follow_as as;
    const struct append_watch *appends;
    const struct preexisting_files *old_files; /* the caller may set it */
    struct file_rows rows;
    struct seen_rows repeats;
    struct stat seen;
    int64_t changed_ms; /* 0 until it has seen a change */
    bool is_restored;
    struct buf head; /* the first bytes, and */
    struct buf tail; /* those just before the offset: they differ in a rewritten file */
};

/* It opens the file through `appends`, which may be NULL, so that its reads are not the task's. */
NEVER_NULL struct metric_tail *metric_tail_new(const char *path, enum follow_as as,
                                               const struct append_watch *appends);

/* Passes over what the file holds before the attempt starts. If the file is then rewritten, all its
 * rows count, unless it `is_restored` and has only gained rows. */
void metric_tail_skip(struct metric_tail *follower, bool is_restored);

/* The same, later on, for a file that began as a copy of `original` with this inode. */
void metric_tail_skip_copy(struct metric_tail *follower, const char *original, ino_t inode);

/* Gives whatever is new. The header of a CSV row is then in `rows.header`. */
void metric_tail_poll(struct metric_tail *follower, enum follow_time time, struct line_sink sink);

void metric_tail_free(struct metric_tail *follower);
DEFINE_AUTO(struct metric_tail, metric_tail_free)

/* True if the two describe one file, with nothing written in between. */
bool metric_tail_sees_same(const struct stat *a, const struct stat *b);

/* Opens the file, if it is a regular one, and describes it; or returns -1. */
int metric_tail_open(const struct metric_tail *follower, struct stat *info);
