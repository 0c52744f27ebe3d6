/* Follows `metric.file`, or the log of the Python modules. Of a glob the newest match counts, and
 * with an event file those beside it too, since TensorBoard reads a folder as one run. */
#pragma once

#include "agent/metrics/metric_tail.h"
#include "agent/metrics/row_stream.h"

/* Set the first three. A zeroed one follows nothing. */
struct named_file {
    const char *pattern;
    enum follow_as as;
    const struct append_watch *appends;

    struct timespec newest_at_start;
    struct metric_tail **followers; /* the one that was the newest last is at the end */
    size_t count;
};

/* Call before the task starts: the rows that are there already belong to another. Returns the
 * follower of the file that has them, or NULL. */
struct metric_tail *named_file_start(struct named_file *file, bool is_restored);

void named_file_poll(struct named_file *file, enum follow_time time, struct row_stream *stream);

void named_file_free(struct named_file *file);
