/* Watches the text files that were restored from an earlier attempt, to tell whether the task
 * appends to them and whether it then reads them. engine/metrics/stale_append_check.h decides what
 * follows from that. */
#pragma once

#include "agent/isolation/read_watch.h"
#include "wire/message.h"

/* A zeroed struct watches nothing. */
struct append_watch {
    struct restored_text *files;
    size_t len;
    struct read_watch reads;
};

/* Starts to watch a file. Call this before any other read watch is put on the file. `original`
 * is the submitted file of the same name, or NULL. From then on the runner must open the file
 * with append_watch_open(). */
void append_watch_add(struct append_watch *appends, const char *path, const char *original);

/* Opens any file for reading, in a way that does not count as a read by the task. Descriptors
 * for the same file may share their offset. `appends` may be NULL. Returns -1 and sets errno on
 * failure. */
int append_watch_open(const struct append_watch *appends, const char *path);

/* As for a read watch: what is read between these two calls is not taken for the task's reading. */
void append_watch_ignore_reads(struct append_watch *appends);
void append_watch_heed_reads(struct append_watch *appends);

struct append_watch_finding {
    enum appended appended;
    bool was_read; /* the task read a file that it appended to */
};

struct append_watch_finding append_watch_examine(struct append_watch *appends);

/* If the task appended to the file, sets `*fd` and `*size` to an unlinked copy in `work_dir`
 * that lacks the lines of earlier attempts. Otherwise it leaves them unchanged. */
MUST_CHECK int append_watch_cut(const struct append_watch *appends, const char *path,
                                const char *work_dir, int *fd, int64_t *size, struct error *err);

void append_watch_free(struct append_watch *appends);
