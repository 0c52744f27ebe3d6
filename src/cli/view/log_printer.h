/* Prints tasks' logs. To a pipe or a file the bytes go as they are. On a terminal, colours and
 * progress bars work, but no other control sequence gets through. */
#pragma once

#include <stdio.h>

#include "client/client.h"

/* How far one task's log has been printed. Start it with only the task, or an attempt too. */
struct log_cursor {
    int64_t task;
    int64_t attempt;
    int64_t position;
    bool finished; /* as of the last log_printer_drain(), the task had ended */
};

struct outlet {
    FILE *stream;
    bool filtered;
    bool mid_line;
    int64_t task;    /* that wrote last */
    struct buf held; /* a character or a sequence that is not whole yet */
};

struct log_printer {
    struct outlet outlets[2]; /* for stdout and stderr; the second may have no stream */
    bool labelled;            /* each line starts with its task */
    bool marks_attempts;
    bool as_json; /* one object for each piece, in place of all the above */
};

/* With `errors` NULL, both of a task's streams go to `output`. */
struct log_printer log_printer_new(FILE *output, FILE *errors);

/* Prints all that is new. */
MUST_CHECK int log_printer_drain(struct log_printer *printer, struct client *client,
                                 struct log_cursor *cursor, struct error *err);

/* Ends any open line on a terminal or on stderr, so that a message of ours can follow. */
void log_printer_pause(struct log_printer *printer);

void log_printer_free(struct log_printer *printer);
DEFINE_AUTO_STRUCT(struct log_printer, log_printer_free)

/* Adds the last lines of an attempt's log, as printable lines with an indent. */
MUST_CHECK int log_printer_add_last_lines(struct client *client, struct attempt_id attempt,
                                          size_t count, struct buf *out, struct error *err);
