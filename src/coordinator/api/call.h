/* One control call. The request is a JSON object whose "call" names it. */
#pragma once

#include "coordinator/state.h"

/* An answer is a page of about this size at most; the client asks again for the rest. */
#define CALL_PAGE_BYTES (512 * KIB)

struct api_call {
    const json_t *request;
    struct bytes attachment;
    json_t *answer; /* starts as an empty object */
    struct buf answer_attachment;
};

typedef int call_fn(struct coordinator *coordinator, struct api_call *exchange, struct error *err);
