/* Sends the rows that an attempt writes to metric files, both the configured file and those that
 * are discovered. */
#pragma once

#include "agent/metrics/configured_file.h"
#include "agent/metrics/discovered_files.h"

/* A zeroed struct tails nothing. */
struct metric_files {
    struct configured_file configured;
    struct discovered_files discovered;
    struct row_stream stream;
};

/* Call this once the attempt's folders are ready, and before `files->reads` watches them. */
void metric_files_prepare(struct attempt_files *files, int stream_fd);

/* Call this in the working folder, before the command starts. */
void metric_files_start(struct attempt_files *files);

/* Writes new rows to the stream, and returns the time of the next poll. A call with
 * TAIL_KILLED or TAIL_EXITED is the last, and frees the state. */
int64_t metric_files_poll(struct metric_files *metrics, enum tail_phase phase);

void metric_files_free(struct metric_files *metrics);
