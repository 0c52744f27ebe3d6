/* Watches the text files that an attempt got back from an earlier one: whether it appends to them,
 * and whether it then reads them. See engine/metrics/appended_files.h for what follows from that.
 */
#pragma once

#include "agent/isolation/read_watch.h"
#include "wire/message.h"

/* A zeroed one watches nothing. */
struct appends {
    struct restored_text *files;
    size_t len;
    struct reads reads;
};

/* Call before the file is watched for its first use. `original` is the path of the submitted file
 * of that name, or NULL. From then on the runner must open it with appends_open(). */
void appends_watch(struct appends *appends, const char *path, const char *original);

/* Opens any file for reading, so that it does not count as read by the task. Descriptors of one
 * file may share their offset. `appends` may be NULL. -1, with errno set, on failure. */
int appends_open(const struct appends *appends, const char *path);

struct appends_finding {
    enum appended appended;
    bool was_read; /* a file that was appended to */
};

struct appends_finding appends_examine(struct appends *appends);

/* If the file was appended to, gives a copy without the earlier attempts' lines, which has no name
 * and lies in `work_dir`, and its size. Otherwise it leaves `*fd` and `*size` alone. */
MUST_CHECK int appends_cut(const struct appends *appends, const char *path, const char *work_dir,
                           int *fd, int64_t *size, struct error *err);

void appends_free(struct appends *appends);
