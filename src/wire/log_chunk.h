#pragma once

#include "wire/message.h"

/* A piece of an attempt's log. One that starts past the end of the last marks a part not kept. */
struct log_chunk {
    int64_t attempt;
    int64_t position;
    enum stream stream;
    struct bytes data;
};

void log_chunk_code(struct codec *codec, struct log_chunk *piece);
