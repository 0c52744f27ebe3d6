/* The control calls that pictures are drawn from. Each answers a small page, so that the loop is
 * never held up for long. */
#pragma once

#include "coordinator/api/call.h"

/* {"after"}, an id: answers {"now_ms", "events"}. Each event has "id", "at_ms" and "text". The end
 * of an attempt adds "task", "attempt", "worker", "started_ms" and "state", and a decision of
 * `autoscale` adds "from" and "to". */
api_read_fn api_history_events;

/* {"tasks", "points"}, and the fields of api_metrics_open(): answers {"metric", "step", "source"}
 * and
 * {"curves"}, with the "task", "steps" and "values" of the first few or all of those tasks, in that
 * order. A curve is thinned to about `points`, by curve_downsample(). A value that is not finite is
 * null. With {"detail"}, a curve also has "times_ms", "reports", which counts its points before
 * that thinning, and "texts", which spells each such value by its index. */
api_read_fn api_history_curves;
