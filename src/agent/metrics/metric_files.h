/* Sends what an attempt writes to files of metrics: the one that is named, and those that are
 * found. */
#pragma once

#include "agent/metrics/found_files.h"
#include "agent/metrics/named_file.h"

/* A zeroed one follows nothing. */
struct metric_files {
    struct named_file named;
    struct found_files found;
    struct row_stream stream;
};

/* Call when the attempt's folders are ready, but before files->reads watches them. */
void metric_files_prepare(struct artifact_client *files, int stream_fd);

/* Call in the working folder, before the command starts. */
void metric_files_start(struct artifact_client *files);

/* Writes whatever is new to the stream, and returns when it next wants a call. After a call with
 * FOLLOW_KILLED or FOLLOW_EXITED it follows nothing. */
int64_t metric_files_poll(struct metric_files *metrics, enum follow_time time);

void metric_files_free(struct metric_files *metrics);
