/* Reads the end of an attempt's log, as plain text for the web page. */
#pragma once

#include "client/client.h"

#define LOG_TAIL_MAX_BYTES (256 * KIB)

/* Gives a new object. Its "text" is at most the last `bytes` of the log, and "omitted" counts the
 * bytes before that. */
MUST_CHECK int log_tail_read(struct client *client, struct attempt_id id, int64_t bytes,
                             json_t **out, struct error *err);
