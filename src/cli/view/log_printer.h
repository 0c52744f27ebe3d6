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
    bool finished; /* as of the last relay_drain(), the task had ended */
};

struct outlet {
    FILE *stream;
    bool filtered;
    bool mid_line;
    int64_t task;    /* that wrote last */
    struct buf held; /* a character or a sequence that is not whole yet */
};

struct relay {
    struct outlet outlets[2]; /* for stdout and stderr; the second may have no stream */
    bool labelled;            /* each line starts with its task */
    bool marks_attempts;
    bool as_json; /* one object for each piece, in place of all the above */
};

/* With `errors` NULL, both of a task's streams go to `output`. */
struct relay relay_new(FILE *output, FILE *errors);

/* Prints all that is new. */
MUST_CHECK int relay_drain(struct relay *relay, struct client *client, struct log_cursor *cursor,
                           struct error *err);

/* Ends any open line on a terminal or on stderr, so that a message of ours can follow. */
void relay_pause(struct relay *relay);

void relay_free(struct relay *relay);
DEFINE_AUTO_STRUCT(struct relay, relay_free)

/* Adds the last lines of an attempt's log, as printable lines with an indent. */
MUST_CHECK int relay_add_last_lines(struct client *client, struct attempt_id attempt, size_t count,
                                    struct buf *out, struct error *err);
