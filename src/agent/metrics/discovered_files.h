/* Discovers and tails the metric files that an attempt writes in its own folders. */
#pragma once

#include "agent/metrics/metric_tail.h"
#include "agent/metrics/row_stream.h"

/* The limits on files that hold the run's metric (event files count as such), and on other
 * metric files. */
#define DISCOVERED_MAX_FILES 1000
#define DISCOVERED_MAX_OTHERS 16

/* Once the other files have sent this much, only their rows with the run's metric are sent. */
#define DISCOVERED_MAX_OTHER_BYTES (16 * MIB)

struct attempt_files;

/* A zeroed struct tails nothing. */
struct discovered_files {
    const struct attempt_files *files;
    int64_t began_wall_ms;
    int64_t began_ms;
    int64_t next_search_ms;
    struct discovered_file *known;
    size_t known_count;
    size_t metric_file_count;
    size_t other_count;
    int64_t other_bytes;
    bool has_warned;
};

/* Call this once the attempt's folders are ready, and before `files->reads` watches them. */
void discovered_files_start(struct discovered_files *discovered, const struct attempt_files *files);

/* Sends new rows to the stream. It searches for new files at intervals while the attempt runs,
 * and on every call in any other phase. */
void discovered_files_poll(struct discovered_files *discovered, enum tail_phase phase,
                           struct row_stream *stream);

void discovered_files_free(struct discovered_files *discovered);
