/* The control calls that pictures are drawn from. Each answers a small page, so that the loop is
 * never held up for long. */
#pragma once

#include "coordinator/call.h"

/* {"after"}, an id: answers {"now_ms", "events"}. Each event has "id", "at_ms" and "text". The end
 * of an attempt adds "task", "attempt", "worker", "started_ms" and "state", and a decision of
 * `autoscale` adds "from" and "to". */
call_fn history_events;

/* {"tasks", "points"}: answers {"curves"}, with the "task", "steps" and "values" of the first few
 * or all of those tasks, in that order. A curve is thinned to about `points`, and keeps its first,
 * its best and its last. A value that is not finite is null. */
call_fn history_curves;
