/* One control call. The request is a JSON object whose "call" member names it. */
#pragma once

#include "coordinator/loaded_run.h"

/* An answer is a page of about this size at most, and the client asks again for the rest. */
#define CALL_PAGE_BYTES (512 * KIB)

struct api_call {
    const json_t *request;
    struct bytes attachment;
    int64_t now_ms;
    json_t *answer; /* starts as an empty object */
    struct buf answer_attachment;
};

struct lifecycle;

/* A handler fills in the answer. If it fails, the client gets the error instead. */
typedef int api_read_fn(struct loaded_run *run, struct api_call *call, struct error *err);
typedef int api_write_fn(struct loaded_run *run, struct lifecycle *lifecycle, struct api_call *call,
                         struct error *err);
