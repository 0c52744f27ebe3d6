/* Prints tasks' logs. To a pipe or a file the bytes go as they are. On a terminal, colours and
 * progress bars work, but no other control sequence gets through. */
#pragma once

#include <stdio.h>

#include "client/client.h"

/* How far one task's log has been printed. Start with only `task` set, or `attempt` too. */
struct log_cursor {
    int64_t task;
    int64_t attempt;
    int64_t position;
    bool finished; /* the task had ended at the last log_printer_drain() */
};

struct log_output {
    FILE *stream;
    bool filtered; /* it is a terminal */
    bool mid_line;
    int64_t task;          /* the task that wrote last */
    struct buf incomplete; /* the start of a character or of an escape sequence */
};

struct log_printer {
    struct log_output outputs[2]; /* for stdout and stderr; the second may have no stream */
    bool labelled;                /* each line starts with its task */
    bool marks_attempts;          /* a line on stderr announces each later attempt */
    bool as_json; /* print one JSON object for each chunk, and ignore the other fields */
};

/* With `errors` NULL, both of a task's streams go to `output`. */
struct log_printer log_printer_new(FILE *output, FILE *errors);

/* Prints the log from the cursor to its present end, and advances the cursor. */
MUST_CHECK int log_printer_drain(struct log_printer *printer, struct client *client,
                                 struct log_cursor *cursor, struct error *err);

/* Ends any open line on a terminal or on stderr, so that one of drover's messages can follow. */
void log_printer_pause(struct log_printer *printer);

void log_printer_free(struct log_printer *printer);
DEFINE_AUTO_STRUCT(struct log_printer, log_printer_free)

/* Adds the last `count` lines of an attempt's log, indented and made printable. */
MUST_CHECK int log_printer_add_last_lines(struct client *client, struct attempt_id attempt,
                                          size_t count, struct buf *out, struct error *err);
