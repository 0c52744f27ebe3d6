/* Looks over many runs without waking those at rest. A zeroed roll call is ready. */
#pragma once

#include "platform/run_handle.h"

struct summary_cache {
    struct strlist shut_gates; /* each has cost a time-out or a failed login already */
};

/* Gives the status that a run left when it came to rest, or NULL if it must be asked. */
MUST_CHECK int summary_cache_read_rested(struct summary_cache *summaries, struct run_handle *handle,
                                         json_t **out, struct error *err);

void summary_cache_free(struct summary_cache *summaries);
DEFINE_AUTO_STRUCT(struct summary_cache, summary_cache_free)
