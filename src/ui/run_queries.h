/* The queries that the web page can make about a run. None of them changes the run.
 * web/script/data_source.js is the other side. */
#pragma once

#include "client/client.h"

struct ui_query;

/* Returns NULL if there is no query of that name. */
const struct ui_query *ui_query_find(const char *name);

/* Blocks, and gives a new object. The object is {"unknown": true} if the run's coordinator is too
 * old for the query. `request` is as for the control call of the same name, and may be NULL. */
MUST_CHECK int ui_query_ask(const struct ui_query *query, struct client *client,
                            const json_t *request, json_t **out, struct error *err);
