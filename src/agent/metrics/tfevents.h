/* Turns the scalars of a TensorBoard event file into JSON lines. Consecutive values of one step
 * make one row, as in {"step": 11, "val_loss": 0.25, "epoch": 0}. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/span.h"

/* A zeroed struct is at the start of a file. */
struct tfevents {
    struct buf row; /* the latest row, without its closing brace; more values may be added */
    int64_t step;
    size_t values;
    bool has_epoch;
    bool had_epoch; /* whether the previous row had an epoch */
};

/* Returns the format's masked CRC-32C. */
uint32_t tfevents_checksum(struct span bytes);

/* True if the bytes start with a valid record header. */
bool tfevents_starts(struct span start);

/* Reads the complete records between `offset` and `size`, and returns the offset after the last. */
off_t tfevents_read(struct tfevents *events, int fd, off_t offset, off_t size,
                    struct line_sink sink);

/* True if the latest row has no `epoch` yet, though the row before it had one. */
bool tfevents_await_epoch(const struct tfevents *events);

/* Emits the latest row, if there is one. */
void tfevents_flush(struct tfevents *events, struct line_sink sink);

/* Frees the pending row and zeroes the struct. */
void tfevents_free(struct tfevents *events);
