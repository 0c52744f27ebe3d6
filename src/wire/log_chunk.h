/* The encoding of an attempt's log in the answer to a "log" call. */
#pragma once

#include "wire/message.h"

/* If a chunk starts past the end of the previous one, the part between them was not kept. */
struct log_chunk {
    int64_t attempt;
    int64_t position;
    enum stream stream;
    struct bytes data;
};

void log_chunk_code(struct codec *codec, struct log_chunk *chunk);
