/* Splits a CSV or JSON Lines stream into records, and parses a CSV record by the file's header. */
#pragma once

#include "base/buf.h"
#include "base/span.h"
#include "base/strlist.h"
#include "metric/parse/line_value_list.h"

/* Starts a line that holds the path of the found file from which the following rows come. */
#define FILE_RECORDS_SWITCH '\v'

/* A zeroed struct is at the start of a file. */
struct file_records {
    struct buf path;        /* of the found file; empty for the logger's file or `metric.file` */
    struct buf header;      /* empty until a CSV's first record has ended */
    struct strlist columns; /* the names in the header */
    char delimiter;
    struct buf record; /* the unfinished record */
    bool quoted;       /* `record` has an odd number of quotes */
    bool switching;    /* `record` is a path */
    bool dropping;     /* input is discarded until the next newline */
};

/* Passes each complete record except a header to the sink. A record that is longer than
 * METRIC_MAX_LINE is dropped. */
void file_records_feed(struct file_records *records, struct span data, struct line_sink sink);

/* Passes a last record that has no newline to the sink. */
void file_records_finish(struct file_records *records, struct line_sink sink);

/* Drops the unfinished record and the rest of its line. */
void file_records_drop(struct file_records *records);

/* Adds the values of a record that was passed to the sink. */
void file_records_scan(const struct file_records *records, struct span record,
                       struct line_values *values);

/* Appends input that brings a zeroed struct to the same state, apart from `dropping`. */
void file_records_save(const struct file_records *records, struct buf *out);

/* Frees the contents and zeroes the struct. */
void file_records_free(struct file_records *records);
