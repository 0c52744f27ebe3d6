/* The control calls that only read. */
#pragma once

#include "coordinator/api/call.h"

/* Answers {"status", "version", "last_event", "orphaned"}. Given {"after_event"}, also "events":
 * a page of those that came later. */
api_read_fn api_read_status;

/* {"after", "limit"}: answers {"tasks"}, a page of those with greater ids. Each is as `results
 * --json` shows it, with the numbers of its "output" and "checkpoint" folders. With the fields of
 * api_metrics_open() the values are by that metric, whose name the answer has as "metric". */
api_read_fn api_read_tasks;

/* {"task", "attempt", "position"}: attaches a page of the log from that point on, as pieces for
 * log_chunk_code(). Answers {"finished"}, and the {"attempt", "position"} where the log ends. */
api_read_fn api_read_log;

/* {"revision"}, by default the current one: answers {"revision", "created", "provenance"}, and
 * attaches its submission. A coordinator of format 1 always gives the current one. */
api_read_fn api_read_revision;

/* Answers {}, even before there is a run. */
api_read_fn api_read_greet;

/* Takes `after`, an id, and gives a page of what `autoscale` decided since, as `decisions`. */
api_read_fn api_read_decisions;
