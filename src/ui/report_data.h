/* Gathers the answers to every query that the page would make about a run, for `drover report`.
 * web/script/data_source.js reads them. */
#pragma once

#include "client/client.h"

/* Gives a new object. */
MUST_CHECK int report_data_gather(struct client *client, json_t **out, struct error *err);
