/* Fetches a run's past: the decisions of `autoscale`, and the revisions. */
#pragma once

#include "client/client_queries.h"
#include "coordinator/api_types/revision_reply.h"

/* Appends every decision to the array, oldest first. */
MUST_CHECK int run_history_fetch_decisions(struct client *client, json_t *decisions,
                                           struct error *err);

/* Decodes one of those decisions. The result borrows from the array. */
struct autoscale_decision run_history_decision(const json_t *decisions, size_t index);

/* Appends every revision to the array, oldest first. Fails with ERR_INVALID if the run was started
 * by a drover that recorded no provenance. */
MUST_CHECK int run_history_fetch_revisions(struct client *client, json_t *revisions,
                                           struct error *err);
