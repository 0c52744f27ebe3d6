/* Finds and follows the files of metrics that an attempt writes in its own folders. */
#pragma once

#include "agent/metrics/metric_tail.h"
#include "agent/metrics/row_stream.h"

/* Of those that hold the named metric, with all event files; and of the rest. */
#define FOUND_MAX_FILES 1000
#define FOUND_MAX_OTHERS 16

/* Beyond this, only those rows of the rest are sent that hold the named metric. */
#define FOUND_MAX_OTHER_BYTES (16 * MIB)

struct artifact_client;

/* A zeroed one follows nothing. */
struct found_files {
    const struct artifact_client *files;
    int64_t began_wall_ms;
    int64_t began_ms;
    int64_t next_search_ms;
    struct found_file *known;
    size_t known_count;
    size_t followed_count;
    size_t other_count;
    int64_t other_bytes;
    bool has_warned;
};

/* Call when the attempt's folders are ready, but before files->reads watches them. */
void found_files_start(struct found_files *found, const struct artifact_client *files);

/* While the attempt runs it searches only now and then, and at any other time always. */
void found_files_poll(struct found_files *found, enum follow_time time, struct row_stream *stream);

void found_files_free(struct found_files *found);
