/* Tails one metric file and emits each row once, even if the file is rewritten. An unreadable
 * file is treated as not existing yet. The file is opened only when it has changed. */
#pragma once

#include <sys/stat.h>

#include "agent/checkpoint/append_watch.h"
#include "agent/metrics/file_rows.h"
#include "agent/metrics/preexisting_files.h"
#include "agent/metrics/seen_rows.h"

enum tail_mode {
    TAIL_ROWS,  /* see file_rows.h */
    TAIL_LINES, /* a log that only grows */
    TAIL_BYTES, /* raw chunks, with a form feed wherever the file was rewritten */
};

/* The attempt's phase decides whether possibly incomplete data is emitted: the latest step of an
 * event file, and a last line without a newline. */
enum tail_phase {
    TAIL_RUNNING, /* emit the step once the file has been quiet for a moment */
    TAIL_COMMIT,  /* emit the step now, unless its epoch is still to come */
    TAIL_KILLED,  /* emit the step in any case */
    TAIL_EXITED,  /* emit the step and the last line */
};

struct metric_tail {
    char *path;
    enum tail_mode mode;
    const struct append_watch *appends;
    const struct preexisting_files *old_files; /* optional; set by the caller */
    struct file_rows rows;
    struct seen_rows repeats;
    struct stat seen;
    int64_t changed_ms; /* 0 until a change has been seen */
    bool is_restored;
    struct buf head_sample; /* samples that reveal a rewrite: the file's first bytes, */
    struct buf tail_sample; /* and the bytes just before the offset */
};

/* The file is opened through `appends`, so that these reads are not taken for the task's.
 * `appends` may be NULL. */
NEVER_NULL struct metric_tail *metric_tail_new(const char *path, enum tail_mode mode,
                                               const struct append_watch *appends);

/* Skips what the file holds before the attempt starts. If the file is then rewritten, all its
 * rows are emitted, unless it `is_restored` and has only gained rows. */
void metric_tail_skip(struct metric_tail *tail, bool is_restored);

/* Like metric_tail_skip(), but for a file that the task may have changed already. It began as a
 * copy of `original`, with this inode. */
void metric_tail_skip_copy(struct metric_tail *tail, const char *original, ino_t inode);

/* Emits the new rows. During the callback, a CSV file's header is in `rows.header`. */
void metric_tail_poll(struct metric_tail *tail, enum tail_phase phase, struct line_sink sink);

void metric_tail_free(struct metric_tail *tail);
DEFINE_AUTO(struct metric_tail, metric_tail_free)

/* True if both describe the same file with the same size and modification time. */
bool metric_tail_is_unchanged(const struct stat *a, const struct stat *b);

/* Opens the file and fills in `info`. Returns -1 unless it is a readable regular file. */
int metric_tail_open(const struct metric_tail *tail, struct stat *info);
