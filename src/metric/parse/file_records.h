/* Splits a CSV or JSON Lines file into records, and reads those of a CSV by its header. */
#pragma once

#include "base/buf.h"
#include "base/span.h"
#include "base/strlist.h"
#include "metric/parse/line_values.h"

/* Starts a line that holds a path: the rows that follow come from that found file. */
#define FILE_RECORDS_SWITCH '\v'

/* A zeroed one is at the start of a file. */
struct file_records {
    struct buf path;        /* of the found file; empty for the module's log or `metric.file` */
    struct buf header;      /* empty until a CSV's first record has ended */
    struct strlist columns; /* its names */
    char delimiter;
    struct buf record; /* so far */
    bool quoted;       /* `record` has an odd number of quotes */
    bool switching;    /* `record` is a path */
    bool dropping;     /* until the next newline */
};

/* Gives each record but a header. One over METRIC_MAX_LINE is dropped. */
void file_records_feed(struct file_records *records, struct span data, struct line_sink sink);

/* Gives a last record that has no newline. */
void file_records_finish(struct file_records *records, struct line_sink sink);

/* Drops the record so far and the rest of its line. */
void file_records_drop(struct file_records *records);

/* Adds the values of a record that the sink was given. */
void file_records_scan(const struct file_records *records, struct span record,
                       struct line_values *values_found);

/* Adds bytes that bring a zeroed one to this state, but for `dropping`, when fed to it. */
void file_records_save(const struct file_records *records, struct buf *out);

/* Leaves it as if zeroed. */
void file_records_free(struct file_records *records);
