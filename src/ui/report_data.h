/* All that the page would ask about a run, gathered for a report. web/source.js reads it. */
#pragma once

#include "client/client.h"

MUST_CHECK int report_data_gather(struct client *client, json_t **out, struct error *err);
