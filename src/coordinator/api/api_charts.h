/* The control calls that timelines and curves are drawn from. Each answers with a small page, so
 * that the loop is never held up for long. */
#pragma once

#include "coordinator/api/call.h"

/* {"after"}: answers {"now_ms", "events"}, a page of the events with greater ids. Each event has
 * "id", "at_ms" and "text". The end of an attempt adds "task", "attempt", "worker", "started_ms"
 * and "state", and a decision of `autoscale` adds "from" and "to". */
api_read_fn api_charts_events;

/* {"tasks", "points", "detail", "align", "offer_lines"}, and the fields of requested_metric_open():
 * answers
 * {"metric", "step", "source", "curves"}. The curves are those of the first few tasks or of all, in
 * order, each with "task", "steps" and "values". A curve is thinned to about "points" by
 * curve_downsample(), and a value that is not finite is null.
 *
 * With "offer_lines", a metric that is on several kinds of line is no error. The answer then has no
 * curves, and its "lines" has the "line" that selects each kind.
 *
 * With "detail", a curve also has "times_ms"; "reports", which counts its points before thinning;
 * and "texts", which spells each value that is not finite, by its index. If it was thinned, it
 * has "means" too: for each point, the mean of the finite values since the point before.
 *
 * With "align", a curve has what places it beside other metrics: the "rows" of its points in the
 * journal and, if it counts something else than the steps that its script printed, those as
 * "script_steps". */
api_read_fn api_charts_curves;
