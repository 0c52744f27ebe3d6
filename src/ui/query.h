/* What the page can ask about a run. None of it changes the run. web/source.js is the other side.
 */
#pragma once

#include "client/client.h"

struct ui_query;

/* NULL if there is none of that name. */
const struct ui_query *ui_query_find(const char *name);

/* Blocks, and gives a new object. That is {"unknown": true} if the run's coordinator is too old for
 * the question. `details` are those of the control call of the same name, and may be NULL. */
MUST_CHECK int ui_query_ask(const struct ui_query *question, struct client *client,
                            const json_t *details, json_t **out, struct error *err);
