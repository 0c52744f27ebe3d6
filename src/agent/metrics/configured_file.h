/* Tails `metric.file`, or the log that the Python modules write. For a glob, the newest match is
 * read. If that is an event file, so are the event files next to it, because TensorBoard reads a
 * folder as one run. */
#pragma once

#include "agent/metrics/metric_tail.h"
#include "agent/metrics/row_stream.h"

/* The caller sets `pattern`, `mode` and `appends`. A zeroed struct tails nothing. */
struct configured_file {
    const char *pattern;
    enum tail_mode mode;
    const struct append_watch *appends;

    struct timespec newest_at_start;
    struct metric_tail **tails; /* the most recently used is last */
    size_t count;
};

/* Call this before the task starts, to skip rows that are already there. Returns the borrowed
 * tail of the existing file, or NULL if there is none. */
struct metric_tail *configured_file_start(struct configured_file *file, bool is_restored);

void configured_file_poll(struct configured_file *file, enum tail_phase phase,
                          struct row_stream *stream);

void configured_file_free(struct configured_file *file);
