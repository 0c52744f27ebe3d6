/* Looks over many runs without waking those at rest. A zeroed roll call is ready. */
#pragma once

#include "platform/run_handle.h"

struct roll_call {
    struct strlist shut_gates; /* each has cost a time-out or a failed login already */
};

/* Gives the status that a run left when it came to rest, or NULL if it must be asked. */
MUST_CHECK int roll_call_read_rested(struct roll_call *roll_call, struct site *site, json_t **out,
                                     struct error *err);

void roll_call_free(struct roll_call *roll_call);
DEFINE_AUTO_STRUCT(struct roll_call, roll_call_free)
