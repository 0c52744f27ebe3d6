/* A callback that reports how far the packing, upload or download of a layer has come. */
#pragma once

#include <stdint.h>

/* A zeroed struct reports nothing. */
struct layer_progress {
    void (*report)(void *context, int64_t done_bytes, int64_t total_bytes);
    void *context;
};
