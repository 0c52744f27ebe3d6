#include "store/tables.h"

#include "model/records.h"

/* These lists are the stored format, so a column keeps its name when its field is renamed. Columns
 * are in the order of the fields, which lets a test see that no field lacks one. A store that lacks
 * a column gains it when it is opened, and its rows read as zero, NULL or NaN there. Any change to
 * a released format takes a new STORE_FORMAT, and one other than a new column takes a step in
 * migration.c too.
 *
 * In format 1 the `*_step` columns of a commit held a step, which the engine turns into a row of
 * the journal when it loads the task. */

/* clang-format off */
#define TYPE_OF(field) _Generic((field),                                                           \
    int64_t: SQL_INT, bool: SQL_BOOL, double: SQL_REAL, char *: SQL_TEXT,              \
    struct buf: SQL_BLOB)
#define COLUMN(name, field) { name, TYPE_OF(((RECORD *)0)->field), 0, offsetof(RECORD, field) }
#define ENUM_COLUMN(name, field, last) { name, SQL_ENUM, last, offsetof(RECORD, field) }
#define TABLE(name, key, columns) { name, key, columns, ARRAY_LEN(columns), sizeof(RECORD) }
/* clang-format on */

#define RECORD struct run_record
static const struct column run_columns[] = {
    COLUMN("name", name),
    COLUMN("id", id),
    ENUM_COLUMN("state", state, RUN_FAILED),
    ENUM_COLUMN("halt_as", halt_as, RUN_FAILED),
    COLUMN("reason", reason),
    COLUMN("revision", revision),
    COLUMN("live_revisions", live_revisions),
    COLUMN("metric_revision", metric_revision),
    COLUMN("seed", seed),
    COLUMN("scale", scale),
    COLUMN("last_task", last_task),
    COLUMN("last_worker", last_worker),
    COLUMN("pending", counts[TASK_PENDING]),
    COLUMN("running", counts[TASK_RUNNING]),
    COLUMN("succeeded", counts[TASK_SUCCEEDED]),
    COLUMN("pruned", counts[TASK_PRUNED]),
    COLUMN("diverged", counts[TASK_DIVERGED]),
    COLUMN("failed", counts[TASK_FAILED]),
    COLUMN("cancelled", counts[TASK_CANCELLED]),
    COLUMN("paused", counts[TASK_PAUSED]),
    COLUMN("steering", steering),
    COLUMN("created_ms", created_ms),
    COLUMN("touched_ms", accounted_ms),
    COLUMN("elapsed_ms", elapsed_ms),
    COLUMN("attempts_ms", attempts_ms),
    COLUMN("startup_ms", startup_ms),
    COLUMN("avoidable_startup_ms", avoidable_startup_ms),
    COLUMN("usual_quiet_ms", usual_quiet_ms),
    COLUMN("gpu_ms", gpu_ms),
    COLUMN("gpu_percent_sum", usage.gpu_percent_sum),
    COLUMN("gpu_samples", usage.gpu_samples),
    COLUMN("millicpus_sum", usage.millicpus_sum),
    COLUMN("cpu_samples", usage.cpu_samples),
    COLUMN("peak_gpu_memory_bytes", usage.peak_gpu_memory_bytes),
    COLUMN("gpu_memory_total_bytes", usage.gpu_memory_total_bytes),
    COLUMN("peak_memory_bytes", usage.peak_memory_bytes),
    COLUMN("packing", tasks_per_gpu),
    COLUMN("packing_knowledge", packing),
    COLUMN("autoscaled", autoscaled_workers),
    COLUMN("cursor", batch.cursor),
    COLUMN("prepared", batch.prepared),
    COLUMN("paused_by_hand", batch.paused_by_hand),
    COLUMN("cancelled_by_hand", batch.cancelled_by_hand),
    COLUMN("last_added", batch.last_added),
    COLUMN("added_tasks", batch.added_tasks),
    COLUMN("added_items", batch.added_items),
    COLUMN("best_task", batch.best_task),
    COLUMN("best_value", batch.best_value),
    COLUMN("lines_for_score", batch.lines.for_score),
    COLUMN("lines_for_rungs", batch.lines.for_rungs),
    COLUMN("lines_for_measures", batch.lines.for_measures),
    COLUMN("lines_task", batch.lines.task),
    COLUMN("lines_is_settled", batch.lines.is_final),
    COLUMN("lines_is_announced", batch.lines.is_announced),
    COLUMN("lines_rivals", batch.lines.ambiguous_lines),
    COLUMN("lines_needs_choosing", batch.lines.needs_choosing),
    COLUMN("lines_needs_scoring", batch.lines.needs_scoring),
    COLUMN("finish_winner", batch.finish.winner),
    COLUMN("finish_winner_output", batch.finish.winner_output),
    COLUMN("finish_value", batch.finish.value),
    COLUMN("finish_successes", batch.finish.successes),
    ENUM_COLUMN("finish_state", batch.finish.state, FINISH_SKIPPED),
    COLUMN("finish_failure", batch.finish.failure),
    COLUMN("finish_elapsed_ms", batch.finish.elapsed_ms),
    COLUMN("finish_gpu_ms", batch.finish.gpu_ms),
    COLUMN("probe_failed_revision", batch.resume.failed_revision),
    COLUMN("saves_unasked", batch.resume.saves_unasked),
    COLUMN("saves_early", batch.resume.saves_early),
    COLUMN("saves_when_stopped", batch.resume.saves_when_stopped),
    COLUMN("goes_on", batch.resume.goes_on),
    COLUMN("restart_ms", batch.resume.restart_ms),
    COLUMN("restarts", batch.resume.restarts),
    COLUMN("pause_explanation", batch.resume.explanation),
    COLUMN("reports_repeatedly", batch.reports_repeatedly),
    COLUMN("reports_first", batch.reports_first),
    COLUMN("probation_from", batch.fail_fast_from),
    COLUMN("probation_failed", batch.fail_fast_failed),
    COLUMN("omitted_flags", batch.omitted_flags),
    COLUMN("omitted_revision", batch.omitted_revision),
    COLUMN("listed", batch.listed),
    COLUMN("items_known", batch.items_known),
    COLUMN("items_used", batch.items_used),
    COLUMN("batch_len", batch.batch_len),
    COLUMN("items_done", batch.items_done),
    COLUMN("items_failed", batch.items_failed),
    COLUMN("items_cancelled", batch.items_cancelled),
    COLUMN("chain_task", batch.chain_task),
    COLUMN("chain_commit", batch.chain_commit),
    COLUMN("last_serial", batch.last_serial),
    COLUMN("items_returned", batch.items_returned),
    COLUMN("items_kept", batch.items_kept),
    COLUMN("in_redis", batch.in_redis),
    COLUMN("replica_revision", service.replica_revision),
    COLUMN("served_revision", service.served_revision),
    COLUMN("rollout_ms", service.rollout_ms),
    COLUMN("rollout_failure", service.rollout_failure),
};
const struct sql_table run_table = TABLE("run", NULL, run_columns);
#undef RECORD

#define RECORD struct task_record
static const struct column task_columns[] = {
    COLUMN("id", id),
    ENUM_COLUMN("state", state, TASK_PAUSED),
    COLUMN("revision", revision),
    COLUMN("params", params),
    COLUMN("attempts", attempts),
    COLUMN("failures", failures),
    COLUMN("interruptions", interruptions),
    COLUMN("not_before_ms", not_before_ms),
    COLUMN("spent_ms", spent_ms),
    COLUMN("reason", reason),
    COLUMN("value", value),
    COLUMN("metrics", metrics),
    COLUMN("measures", measures),
    COLUMN("output", output),
    COLUMN("unscored", unscored),
    COLUMN("reports", assessment.reports),
    COLUMN("score", assessment.score),
    COLUMN("reached", assessment.reached),
    COLUMN("best_step", assessment.best_step),
    COLUMN("last_report", assessment.last_value),
    COLUMN("last_step", assessment.last_step),
    COLUMN("at_best", assessment.at_best),
    COLUMN("items", items),
    COLUMN("first_item", first_item),
    COLUMN("item_count", item_count),
    COLUMN("crowd", max_colocated),
    COLUMN("memory_bytes", memory_bytes),
    COLUMN("latest_id", latest.id),
    COLUMN("latest_at_ms", latest.at_ms),
    COLUMN("latest_working_only", latest.working_only),
    COLUMN("latest_same_save", latest.same_save),
    COLUMN("latest_answers_stop", latest.answers_stop),
    COLUMN("latest_awaits_report", latest.awaits_report),
    COLUMN("latest_step", latest.row),
    COLUMN("latest_save", latest.save),
    COLUMN("previous_id", previous.id),
    COLUMN("previous_at_ms", previous.at_ms),
    COLUMN("previous_working_only", previous.working_only),
    COLUMN("previous_same_save", previous.same_save),
    COLUMN("previous_answers_stop", previous.answers_stop),
    COLUMN("previous_awaits_report", previous.awaits_report),
    COLUMN("previous_step", previous.row),
    COLUMN("previous_save", previous.save),
    COLUMN("announced_id", announced.id),
    COLUMN("announced_at_ms", announced.at_ms),
    COLUMN("announced_working_only", announced.working_only),
    COLUMN("announced_same_save", announced.same_save),
    COLUMN("announced_answers_stop", announced.answers_stop),
    COLUMN("announced_awaits_report", announced.awaits_report),
    COLUMN("announced_step", announced.row),
    COLUMN("announced_save", announced.save),
    COLUMN("suspect", latest_is_suspect),
    COLUMN("falling_back", falling_back),
    COLUMN("fallback_attempt", fallback_attempt),
    COLUMN("earliest_epoch", epochs.earliest),
    COLUMN("first_epoch", epochs.first),
    COLUMN("latest_epoch", epochs.latest),
    COLUMN("epochs_go_back", epochs_go_back),
    COLUMN("output_reported", output_reported),
    COLUMN("may_resume", may_resume),
    COLUMN("needs_proof", needs_proof),
    COLUMN("is_doubtful", is_doubtful),
    COLUMN("unreported_ms", unreported_ms),
    COLUMN("unverified", unverified),
    COLUMN("pause_saved_row", pause.saved_row),
    COLUMN("pause_saves_first", pause.saves_first),
    COLUMN("pause_stop_ms", pause.stop_ms),
    ENUM_COLUMN("pause_phase", pause.phase, PAUSE_CATCHING_UP),
    COLUMN("pause_is_probe", pause.is_probe),
    COLUMN("pause_step", pause.step),
    COLUMN("pause_step_ms", pause.step_ms),
    COLUMN("pause_spent_ms", pause.spent_ms),
    ENUM_COLUMN("steering", steering, STEERING_KEEP),
    COLUMN("is_added", is_added),
    COLUMN("spellings", spellings),
    COLUMN("has_journal", has_journal),
    COLUMN("journal_stored", journal_stored),
    COLUMN("journal", journal),
    COLUMN("last_report_row", last_report_row),
    COLUMN("curve", curve),
    COLUMN("rungs", rungs),
    COLUMN("worker", worker),
    COLUMN("attempt_revision", attempt_revision),
    COLUMN("started_ms", started_ms),
    COLUMN("restored", restored),
    COLUMN("restored_working_only", restored_working_only),
    COLUMN("omitted_flags", omitted_flags),
    COLUMN("reported", reported),
    COLUMN("rewinding", rewinding),
    COLUMN("pruning", pruning),
    COLUMN("ended_well", ended_well),
    COLUMN("stdout_offset", offsets[STREAM_STDOUT]),
    COLUMN("stderr_offset", offsets[STREAM_STDERR]),
    COLUMN("file_offset", offsets[STREAM_METRIC_FILE]),
    COLUMN("log_bytes", log_bytes),
    COLUMN("last_words", stderr_tail),
    COLUMN("readers", readers),
};
const struct sql_table task_table = TABLE("task", "id", task_columns);

/* The columns that QUERY_RESULTS_AFTER reads. */
static const struct column task_result_columns[] = {
    COLUMN("id", id),
    ENUM_COLUMN("state", state, TASK_PAUSED),
    COLUMN("revision", revision),
    COLUMN("params", params),
    COLUMN("value", value),
    COLUMN("measures", measures),
    ENUM_COLUMN("steering", steering, STEERING_KEEP),
    COLUMN("is_added", is_added),
    COLUMN("curve", curve),
};
const struct sql_table task_result_table = TABLE("task", "id", task_result_columns);
#undef RECORD

#define RECORD struct item_record
static const struct column item_columns[] = {
    COLUMN("serial", serial),
    COLUMN("number", number),
    COLUMN("text", text),
    COLUMN("open", open),
    COLUMN("failed", failed),
    COLUMN("cancelled", cancelled),
    ENUM_COLUMN("fate", disposition, DISPOSITION_REVIVED),
    COLUMN("settled", is_applied),
};
const struct sql_table item_table = TABLE("item", "serial", item_columns);
#undef RECORD

#define RECORD struct worker_record
static const struct column worker_columns[] = {
    COLUMN("id", id),
    ENUM_COLUMN("state", state, WORKER_LOST),
    COLUMN("for_prepare", for_prepare),
    COLUMN("for_finish", for_finish),
    COLUMN("slots", slots),
    COLUMN("revision", revision),
    COLUMN("gpus", gpus),
    COLUMN("memory_bytes", memory_bytes),
    COLUMN("port", port),
    COLUMN("handle", handle),
};
const struct sql_table worker_table = TABLE("worker", "id", worker_columns);
#undef RECORD

#define RECORD struct event_record
static const struct column event_columns[] = {
    COLUMN("id", id),
    COLUMN("at_ms", at_ms),
    COLUMN("task", task),
    COLUMN("attempt", attempt),
    COLUMN("worker", worker),
    COLUMN("revision", revision),
    COLUMN("started_ms", started_ms),
    ENUM_COLUMN("state", state, TASK_PAUSED),
    COLUMN("text", text),
    COLUMN("scaled_from", scaled_from),
    COLUMN("scaled_to", scaled_to),
};
const struct sql_table event_table = TABLE("event", "id", event_columns);
#undef RECORD

#define RECORD struct log_record
static const struct column log_columns[] = {
    COLUMN("task", task),         COLUMN("attempt", attempt),
    COLUMN("position", position), ENUM_COLUMN("stream", stream, STREAM_STDERR),
    COLUMN("data", data),
};
const struct sql_table log_table = TABLE("log", "task, attempt, position", log_columns);
#undef RECORD

#define RECORD struct journal_record
static const struct column journal_columns[] = { COLUMN("task", task), COLUMN("position", position),
                                                 COLUMN("data", data) };
const struct sql_table journal_table = TABLE("journal", "task, position", journal_columns);
#undef RECORD

#define RECORD struct revision_record
static const struct column revision_columns[] = {
    COLUMN("id", id),         COLUMN("created_ms", created_ms), COLUMN("submission", submission),
    COLUMN("images", images), COLUMN("threads", threads),
};
const struct sql_table revision_table = TABLE("revision", "id", revision_columns);
#undef RECORD

const struct sql_table *const all_tables[TABLE_COUNT] = {
    &run_table,   &task_table, &item_table,    &worker_table,
    &event_table, &log_table,  &journal_table, &revision_table,
};
