/* Prints the text of `drover status`. */
#pragma once

#include "client/client_queries.h"
#include "term/text_table.h"

/* It also asks the coordinator for the latest pruned trials and the first failure's log. */
MUST_CHECK int status_printer_print(struct client *client, const struct run_status *status,
                                    struct error *err);

/* Adds rows for a revision's code, commit, interpreter and images. `json` is a provenance, and may
 * be NULL. */
void status_printer_add_provenance(struct text_table *table, const json_t *json);
