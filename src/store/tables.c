#include "store/tables.h"

#include "model/records.h"

/* These lists are the stored format, so a column keeps its name when its field is renamed. A store
 * that lacks a column gains it when it is opened, and its rows read as zero, NULL or NaN there. Any
 * change to a released format takes a new STORE_FORMAT, and one other than a new column takes a
 * step in migration.c too.
 *
 * In format 1 the `*_step` columns of a commit held a step, which the engine turns into a row of
 * the journal when it loads the task. */

/* clang-format off */
#define TYPE_OF(field) _Generic((field),                                                           \
    int64_t: COLUMN_INT, bool: COLUMN_BOOL, double: COLUMN_REAL, char *: COLUMN_TEXT,              \
    struct buf: COLUMN_BLOB)
#define COLUMN(name, field) { name, TYPE_OF(((RECORD *)0)->field), 0, offsetof(RECORD, field) }
#define ENUM_COLUMN(name, field, last) { name, COLUMN_ENUM, last, offsetof(RECORD, field) }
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
    COLUMN("metric_revision", metric_revision),
    COLUMN("seed", seed),
    COLUMN("scale", scale),
    COLUMN("cursor", cursor),
    COLUMN("last_task", last_task),
    COLUMN("last_worker", last_worker),
    COLUMN("pending", counts[TASK_PENDING]),
    COLUMN("running", counts[TASK_RUNNING]),
    COLUMN("succeeded", counts[TASK_SUCCEEDED]),
    COLUMN("pruned", counts[TASK_PRUNED]),
    COLUMN("diverged", counts[TASK_DIVERGED]),
    COLUMN("failed", counts[TASK_FAILED]),
    COLUMN("cancelled", counts[TASK_CANCELLED]),
    COLUMN("prepared", prepared),
    COLUMN("best_task", best_task),
    COLUMN("best_value", best_value),
    COLUMN("lines_for_score", lines.for_score),
    COLUMN("lines_for_rungs", lines.for_rungs),
    COLUMN("lines_task", lines.task),
    COLUMN("lines_is_settled", lines.is_settled),
    COLUMN("lines_is_announced", lines.is_announced),
    COLUMN("lines_rivals", lines.rivals),
    COLUMN("lines_needs_choosing", lines.needs_choosing),
    COLUMN("lines_needs_scoring", lines.needs_scoring),
    COLUMN("first_counter", first_counter),
    COLUMN("last_counter", last_counter),
    COLUMN("probation_from", fail_fast_from),
    COLUMN("probation_failed", fail_fast_failed),
    COLUMN("created_ms", created_ms),
    COLUMN("elapsed_ms", elapsed_ms),
    COLUMN("touched_ms", touched_ms),
    COLUMN("attempts_ms", attempts_ms),
    COLUMN("listed", listed),
    COLUMN("items_known", items_known),
    COLUMN("items_used", items_used),
    COLUMN("batch_len", batch_len),
    COLUMN("items_done", items_done),
    COLUMN("items_failed", items_failed),
    COLUMN("chain_task", chain_task),
    COLUMN("chain_commit", chain_commit),
    COLUMN("last_serial", last_serial),
    COLUMN("items_returned", items_returned),
    COLUMN("items_kept", items_kept),
    COLUMN("in_redis", in_redis),
    COLUMN("gpu_ms", gpu_ms),
    COLUMN("gpu_percent_sum", tally.gpu_percent_sum),
    COLUMN("gpu_samples", tally.gpu_samples),
    COLUMN("millicpus_sum", tally.millicpus_sum),
    COLUMN("cpu_samples", tally.cpu_samples),
    COLUMN("peak_gpu_memory_bytes", tally.peak_gpu_memory_bytes),
    COLUMN("gpu_memory_total_bytes", tally.gpu_memory_total_bytes),
    COLUMN("peak_memory_bytes", tally.peak_memory_bytes),
    COLUMN("packing", packing),
    COLUMN("autoscaled", autoscaled),
    COLUMN("replica_revision", replica_revision),
    COLUMN("served_revision", served_revision),
    COLUMN("rollout_ms", rollout_ms),
    COLUMN("rollout_failure", rollout_failure),
    COLUMN("omitted_flags", omitted_flags),
    COLUMN("omitted_revision", omitted_revision),
};
const struct sql_table run_table = TABLE("run", NULL, run_columns);
#undef RECORD

#define RECORD struct task_record
static const struct column task_columns[] = {
    COLUMN("id", id),
    ENUM_COLUMN("state", state, TASK_CANCELLED),
    COLUMN("revision", revision),
    COLUMN("params", params),
    COLUMN("attempts", attempts),
    COLUMN("failures", failures),
    COLUMN("interruptions", interruptions),
    COLUMN("not_before_ms", not_before_ms),
    COLUMN("reason", reason),
    COLUMN("value", value),
    COLUMN("metrics", metrics),
    COLUMN("output", output),
    COLUMN("unscored", unscored),
    COLUMN("reports", assessment.reports),
    COLUMN("score", assessment.score),
    COLUMN("reached", assessment.reached),
    COLUMN("best_step", assessment.best_step),
    COLUMN("last_report", assessment.last_value),
    COLUMN("last_step", assessment.last_step),
    COLUMN("at_best", assessment.at_best),
    COLUMN("latest_id", latest.id),
    COLUMN("latest_at_ms", latest.at_ms),
    COLUMN("latest_working_only", latest.working_only),
    COLUMN("latest_same_save", latest.same_save),
    COLUMN("latest_owes_report", latest.owes_report),
    COLUMN("latest_step", latest.row),
    COLUMN("previous_id", previous.id),
    COLUMN("previous_at_ms", previous.at_ms),
    COLUMN("previous_working_only", previous.working_only),
    COLUMN("previous_same_save", previous.same_save),
    COLUMN("previous_owes_report", previous.owes_report),
    COLUMN("previous_step", previous.row),
    COLUMN("announced_id", announced.id),
    COLUMN("announced_at_ms", announced.at_ms),
    COLUMN("announced_working_only", announced.working_only),
    COLUMN("announced_same_save", announced.same_save),
    COLUMN("announced_owes_report", announced.owes_report),
    COLUMN("announced_step", announced.row),
    COLUMN("suspect", suspect),
    COLUMN("falling_back", falling_back),
    COLUMN("fallback_attempt", fallback_attempt),
    COLUMN("earliest_epoch", epochs.earliest),
    COLUMN("first_epoch", epochs.first),
    COLUMN("latest_epoch", epochs.latest),
    COLUMN("epochs_go_back", epochs_go_back),
    COLUMN("output_reported", output_reported),
    COLUMN("may_resume", may_resume),
    COLUMN("saves_first", saves_first),
    COLUMN("spent_ms", spent_ms),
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
    COLUMN("given_unreported", given_unreported),
    COLUMN("reported", reported),
    COLUMN("rewinding", rewinding),
    COLUMN("ended_well", ended_well),
    COLUMN("stdout_offset", offsets[STREAM_STDOUT]),
    COLUMN("stderr_offset", offsets[STREAM_STDERR]),
    COLUMN("file_offset", offsets[STREAM_METRIC_FILE]),
    COLUMN("log_bytes", log_bytes),
    COLUMN("last_words", stderr_tail),
    COLUMN("readers", readers),
    COLUMN("items", items),
    COLUMN("first_item", first_item),
    COLUMN("item_count", item_count),
    COLUMN("pruning", pruning),
    COLUMN("crowd", crowd),
    COLUMN("memory_bytes", memory_bytes),
    COLUMN("omitted_flags", omitted_flags),
};
const struct sql_table task_table = TABLE("task", "id", task_columns);
#undef RECORD

#define RECORD struct item_record
static const struct column item_columns[] = {
    COLUMN("serial", serial),   COLUMN("number", number),
    COLUMN("text", text),       COLUMN("open", open),
    COLUMN("failed", failed),   ENUM_COLUMN("fate", disposition, DISPOSITION_REVIVED),
    COLUMN("settled", settled),
};
const struct sql_table item_table = TABLE("item", "serial", item_columns);
#undef RECORD

#define RECORD struct worker_record
static const struct column worker_columns[] = {
    COLUMN("id", id),
    ENUM_COLUMN("state", state, WORKER_DOOMED),
    COLUMN("for_prepare", for_prepare),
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
    ENUM_COLUMN("state", state, TASK_CANCELLED),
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
static const struct column revision_columns[] = { COLUMN("id", id),
                                                  COLUMN("created_ms", created_ms),
                                                  COLUMN("submission", submission),
                                                  COLUMN("images", images) };
const struct sql_table revision_table = TABLE("revision", "id", revision_columns);
#undef RECORD
