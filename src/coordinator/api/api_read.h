/* The control calls that only read. None of them changes the run's files. */
#pragma once

#include "coordinator/api/call.h"

/* Answers {"status", "version", "last_event", "orphaned"}. Given {"after_event"}, it also answers
 * "events", a page of the events with greater ids. */
api_read_fn api_read_status;

/* {"after", "limit"}: answers {"tasks"}, a page of the tasks with greater ids, as
 * api_types/task_row.h describes them. With the fields of requested_metric_open() the values are of
 * that metric, and the answer repeats its name as "metric". */
api_read_fn api_read_tasks;

/* {"task", "attempt", "position"}: attaches a page of the log from that point on, encoded by
 * log_chunk_code(). Answers {"finished"}, and the {"attempt", "position"} where the log ends. */
api_read_fn api_read_log;

/* {"revision"}, by default the current one: answers {"revision", "created", "provenance"}, and
 * attaches its submission. A coordinator of format 1 always gives the current one. */
api_read_fn api_read_revision;

/* Answers {}, even before there is a run. */
api_read_fn api_read_ping;

/* {"after"}: answers {"decisions"}, a page of the decisions of `autoscale` with greater ids. */
api_read_fn api_read_decisions;
