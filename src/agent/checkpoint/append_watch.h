/* Watches the text files that an attempt got back from an earlier one: whether it appends to them,
 * and whether it then reads them. See engine/metrics/appended_files.h for what follows from that.
 */
#pragma once

#include "agent/isolation/read_watch.h"
#include "wire/message.h"

/* A zeroed one watches nothing. */
struct append_watch {
    struct restored_text *files;
    size_t len;
    struct read_watch reads;
};

/* Call before the file is watched for its first use. `original` is the path of the submitted file
 * of that name, or NULL. From then on the runner must open it with append_watch_open(). */
void append_watch_watch(struct append_watch *appends, const char *path, const char *original);

/* Opens any file for reading, so that it does not count as read by the task. Descriptors of one
 * file may share their offset. `appends` may be NULL. -1, with errno set, on failure. */
int append_watch_open(const struct append_watch *appends, const char *path);

struct append_watch_finding {
    enum appended appended;
    bool was_read; /* a file that was appended to */
};

struct append_watch_finding append_watch_examine(struct append_watch *appends);

/* If the file was appended to, gives a copy without the earlier attempts' lines, which has no name
 * and lies in `work_dir`, and its size. Otherwise it leaves `*fd` and `*size` alone. */
MUST_CHECK int append_watch_cut(const struct append_watch *appends, const char *path,
                                const char *work_dir, int *fd, int64_t *size, struct error *err);

void append_watch_free(struct append_watch *appends);
