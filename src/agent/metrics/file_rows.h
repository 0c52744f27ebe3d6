/* Reads a file of metrics as rows. Those of a CSV stay as they are, and an event file or a JSON
 * document becomes JSON lines. */
#pragma once

#include "agent/metrics/tfevents.h"

#define FILE_ROWS_MAX_ROW (64 * KIB)
#define FILE_ROWS_MAX_DOCUMENT (4 * MIB)

enum file_rows_format {
    FILE_ROWS_UNKNOWN, /* the file's first bytes will tell */
    FILE_ROWS_CSV,
    FILE_ROWS_JSON,
    FILE_ROWS_EVENTS,
    FILE_ROWS_LINES, /* any text, in whole lines */
};

/* A zeroed one is at the start of a file. */
struct file_rows {
    enum file_rows_format format;
    bool may_be_document; /* else an object on one line is a row, even if the file has no other */
    off_t offset;         /* of the first byte that is not in a row yet */
    bool is_dropping;     /* until the next newline */
    bool was_document;
    struct buf header; /* of a CSV; empty until its first row has ended */
    char delimiter;
    bool has_rows;
    struct tfevents events;
};

/* Gives the whole rows up to `size`, without their newlines, and never a CSV's header. If the file
 * `has_ended`, its last row needs no newline. */
void file_rows_read(struct file_rows *rows, int fd, off_t size, bool has_ended,
                    struct line_sink sink);

struct cell_sink {
    void (*take)(void *context, struct span name, struct span value);
    void *context;
};

/* Gives the cells of a row that file_rows_read() has just given. Nested objects are opened, and
 * their members go by their own keys. */
void file_rows_split(const struct file_rows *rows, struct span row, struct cell_sink sink);

/* Goes back to the start of the file. */
void file_rows_free(struct file_rows *rows);
DEFINE_AUTO_STRUCT(struct file_rows, file_rows_free)
