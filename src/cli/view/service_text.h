/* Text for people about a service: its replicas, its rollout and its address. For another kind of
 * run, only service_text_add_readiness() adds anything. */
#pragma once

#include "coordinator/api_types/run_status.h"
#include "term/text_table.h"

/* Adds text such as "2/3 ready". */
void service_text_add_readiness(struct buf *out, const struct run_status *status);

/* Adds text such as "127.0.0.1:8080", or nothing while the service has no address. */
void service_text_add_address(struct buf *out, const struct run_status *status);

/* Adds text such as "revision 2: 1 of 3 updated, 2 old still serving". It adds nothing unless one
 * revision is replacing another, or is failing. */
void service_text_add_rollout(struct buf *out, const struct run_status *status);

/* Adds labelled rows for the rollout and for any problem. */
void service_text_add_notes(struct text_table *table, const struct run_status *status);

/* Adds lines that say how to reach the service. */
void service_text_add_directions(struct buf *out, const struct run_status *status);
