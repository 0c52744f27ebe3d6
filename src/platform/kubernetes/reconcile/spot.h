/* `spot: prefer`. A worker first insists on a spot node, since only that makes an autoscaler add
 * one. If none comes, it gives way to workers that may take any node. */
#pragma once

#include "base/clock.h"
#include "platform/kubernetes/diagnose/diagnosis.h"

#define SPOT_PATIENCE_MS (5 * MINUTE_MS)

/* After this long, new workers insist again. */
#define SPOT_FALLBACK_MS (30 * MINUTE_MS)

/* A zeroed one has seen no shortage, but needs its patience set. */
struct spot_market {
    int64_t patience_ms;
    int64_t short_until_ms;
};

/* Whether a worker that starts now is to insist. */
bool spot_insists(const struct spot_market *market, const struct spec *spec, int64_t now_ms);

/* For a worker that insists and has not started: true if it is to give way, and then adds what
 * follows "worker 3 ". `*unplaced_ms` is the worker's own, and starts as NEVER_MS. */
bool spot_gives_way(struct spot_market *market, const struct evidence *evidence,
                    int64_t *unplaced_ms, int64_t now_ms, struct buf *out);
