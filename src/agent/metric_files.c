#include "agent/metric_files.h"

#include "agent/files.h"
#include "base/clock.h"
#include "base/text.h"

#define POLL_EVERY_MS 250

void metric_files_prepare(struct files *files, int stream_fd)
{
    files->metrics.stream.fd = stream_fd;
    if (files->assignment->metric_reading == METRIC_READ_FOUND)
        found_files_start(&files->metrics.found, files);
}

void metric_files_start(struct files *files)
{
    const struct assignment *assignment = files->assignment;
    if (!*assignment->metric_file)
        return;
    enum follow_as as = text_equal(assignment->metric_file, files->workspace.module_log)
                            ? FOLLOW_LINES
                        : assignment->metric_reading == METRIC_READ_TEXT ? FOLLOW_BYTES
                                                                         : FOLLOW_ROWS;
    files->metrics.named = (struct named_file){ .pattern = assignment->metric_file,
                                                .as = as,
                                                .appends = &files->appends };
    named_file_start(&files->metrics.named, assignment->checkpoint != 0);
}

int64_t metric_files_poll(struct metric_files *metrics, enum follow_time time)
{
    if (!metrics->named.pattern && !metrics->found.files)
        return NEVER_MS;
    named_file_poll(&metrics->named, time, &metrics->stream);
    found_files_poll(&metrics->found, time, &metrics->stream);
    row_stream_flush(&metrics->stream);
    if (time >= FOLLOW_KILLED)
        metric_files_free(metrics);
    return clock_steady_ms() + POLL_EVERY_MS;
}

void metric_files_free(struct metric_files *metrics)
{
    named_file_free(&metrics->named);
    found_files_free(&metrics->found);
    row_stream_free(&metrics->stream);
}
