/* Reads the worker's GPUs by running nvidia-smi, which a sick driver can stall for good. So nothing
 * here waits for it, and there is never more than one. */
#pragma once

#include <sys/types.h>

#include "wire/message.h"

struct gauge {
    int64_t patience_ms; /* then it counts as hanging; it is killed after four times as long */
    pid_t pid;           /* 0 once it has been reaped */
    int fd;              /* its output, to poll; -1 once that has ended */
    int64_t started_ms;
    struct buf report;
    struct usage usage; /* the latest reading, of which only the GPU fields count */
    struct buf trouble;
};

void gauge_init(struct gauge *gauge);

/* Begins a new reading, unless the last nvidia-smi is still there. True if it has. */
bool gauge_start(struct gauge *gauge);

/* Call when `fd` is readable. */
void gauge_read(struct gauge *gauge);

/* Call for each child that is reaped. */
void gauge_reaped(struct gauge *gauge, pid_t pid);

/* Sets the GPU fields and the trouble, which is valid until the next call on the gauge. */
void gauge_fill(const struct gauge *gauge, struct sample *sample);

/* Kills any nvidia-smi, and waits only a moment for it to go. */
void gauge_free(struct gauge *gauge);
