#include "store/records.h"

#include "store/sql_table.h"

/* These lists are the stored format. A store that lacks a column gains it when it is opened, and
 * its rows read as zero, NULL or NaN there. Any change to a released format takes a new
 * STORE_FORMAT, and one other than a new column takes a step in migration.c too. */

/* In format 1 a commit's column `step` held a step, which engine/metrics/journal_writer.c turns
 * into a row. */

/* clang-format off */
#define TYPE_OF(field) _Generic((field),                                                           \
    int64_t: COLUMN_INT, bool: COLUMN_BOOL, double: COLUMN_REAL, char *: COLUMN_TEXT,              \
    struct buf: COLUMN_BLOB)
#define NAMED(name, field) { name, TYPE_OF(((RECORD *)0)->field), 0, offsetof(RECORD, field) }
#define FIELD(field) NAMED(#field, field)
#define ENUM(field, last) { #field, COLUMN_ENUM, last, offsetof(RECORD, field) }
#define PART(field, part) NAMED(#field "_" #part, field.part) /* NOLINT(*-macro-parentheses) */
#define COMMIT(field) PART(field, id), PART(field, at_ms), PART(field, working_only),              \
    PART(field, same_save), PART(field, owes_report), NAMED(#field "_step", field.row) /* NOLINT(*-macro-parentheses) */
#define TABLE(name, key, columns) { name, key, columns, ARRAY_LEN(columns), sizeof(RECORD) }
/* clang-format on */

#define RECORD struct run_record
static const struct column run_columns[] = {
    FIELD(name),
    FIELD(id),
    ENUM(state, RUN_FAILED),
    ENUM(halt_as, RUN_FAILED),
    FIELD(reason),
    FIELD(revision),
    FIELD(metric_revision),
    FIELD(seed),
    FIELD(scale),
    FIELD(cursor),
    FIELD(last_task),
    FIELD(last_worker),
    NAMED("pending", counts[TASK_PENDING]),
    NAMED("running", counts[TASK_RUNNING]),
    NAMED("succeeded", counts[TASK_SUCCEEDED]),
    NAMED("pruned", counts[TASK_PRUNED]),
    NAMED("diverged", counts[TASK_DIVERGED]),
    NAMED("failed", counts[TASK_FAILED]),
    NAMED("cancelled", counts[TASK_CANCELLED]),
    FIELD(prepared),
    FIELD(best_task),
    FIELD(best_value),
    PART(lines, for_score),
    PART(lines, for_rungs),
    PART(lines, task),
    PART(lines, is_settled),
    PART(lines, is_announced),
    PART(lines, rivals),
    PART(lines, needs_choosing),
    PART(lines, needs_scoring),
    FIELD(first_counter),
    FIELD(last_counter),
    FIELD(fail_fast_from),
    FIELD(fail_fast_failed),
    FIELD(created_ms),
    FIELD(elapsed_ms),
    FIELD(touched_ms),
    FIELD(attempts_ms),
    FIELD(listed),
    FIELD(items_known),
    FIELD(items_used),
    FIELD(batch_len),
    FIELD(items_done),
    FIELD(items_failed),
    FIELD(chain_task),
    FIELD(chain_commit),
    FIELD(last_serial),
    FIELD(items_returned),
    FIELD(items_kept),
    FIELD(in_redis),
    FIELD(gpu_ms),
    NAMED("gpu_percent_sum", tally.gpu_percent_sum),
    NAMED("gpu_samples", tally.gpu_samples),
    NAMED("millicpus_sum", tally.millicpus_sum),
    NAMED("cpu_samples", tally.cpu_samples),
    NAMED("peak_gpu_memory_bytes", tally.peak_gpu_memory_bytes),
    NAMED("gpu_memory_total_bytes", tally.gpu_memory_total_bytes),
    NAMED("peak_memory_bytes", tally.peak_memory_bytes),
    FIELD(packing),
    FIELD(autoscaled),
    FIELD(replica_revision),
    FIELD(served_revision),
    FIELD(rollout_ms),
    FIELD(rollout_failure),
    FIELD(omitted_flags),
    FIELD(omitted_revision),
};
const struct sql_table run_table = TABLE("run", NULL, run_columns);
#undef RECORD

#define RECORD struct task_record
static const struct column task_columns[] = {
    FIELD(id),
    ENUM(state, TASK_CANCELLED),
    FIELD(revision),
    FIELD(params),
    FIELD(attempts),
    FIELD(failures),
    FIELD(interruptions),
    FIELD(not_before_ms),
    FIELD(reason),
    FIELD(value),
    FIELD(metrics),
    FIELD(output),
    FIELD(unscored),
    NAMED("reports", assessment.reports),
    NAMED("score", assessment.score),
    NAMED("reached", assessment.reached),
    NAMED("best_step", assessment.best_step),
    NAMED("last_report", assessment.last_value),
    NAMED("last_step", assessment.last_step),
    NAMED("at_best", assessment.at_best),
    COMMIT(latest),
    COMMIT(previous),
    COMMIT(announced),
    FIELD(suspect),
    FIELD(falling_back),
    FIELD(fallback_attempt),
    NAMED("earliest_epoch", epochs.earliest),
    NAMED("first_epoch", epochs.first),
    NAMED("latest_epoch", epochs.latest),
    FIELD(epochs_go_back),
    FIELD(output_reported),
    FIELD(may_resume),
    FIELD(saves_first),
    FIELD(spent_ms),
    FIELD(has_journal),
    FIELD(journal_stored),
    FIELD(journal),
    FIELD(last_report_row),
    FIELD(curve),
    FIELD(rungs),
    FIELD(worker),
    FIELD(attempt_revision),
    FIELD(started_ms),
    FIELD(restored),
    FIELD(restored_working_only),
    FIELD(given_unreported),
    FIELD(reported),
    FIELD(rewinding),
    FIELD(ended_well),
    NAMED("stdout_offset", offsets[STREAM_STDOUT]),
    NAMED("stderr_offset", offsets[STREAM_STDERR]),
    NAMED("file_offset", offsets[STREAM_METRIC_FILE]),
    FIELD(log_bytes),
    FIELD(stderr_tail),
    FIELD(readers),
    FIELD(items),
    FIELD(first_item),
    FIELD(item_count),
    FIELD(pruning),
    FIELD(crowd),
    FIELD(memory_bytes),
    FIELD(omitted_flags),
};
const struct sql_table task_table = TABLE("task", "id", task_columns);
#undef RECORD

#define RECORD struct item_record
static const struct column item_columns[] = {
    FIELD(serial),  FIELD(number), FIELD(text),
    FIELD(open),    FIELD(failed), ENUM(disposition, DISPOSITION_REVIVED),
    FIELD(settled),
};
const struct sql_table item_table = TABLE("item", "serial", item_columns);
#undef RECORD

#define RECORD struct worker_record
static const struct column worker_columns[] = {
    FIELD(id),   ENUM(state, WORKER_DOOMED), FIELD(for_prepare), FIELD(slots),  FIELD(revision),
    FIELD(gpus), FIELD(memory_bytes),        FIELD(port),        FIELD(handle),
};
const struct sql_table worker_table = TABLE("worker", "id", worker_columns);
#undef RECORD

#define RECORD struct event_record
static const struct column event_columns[] = {
    FIELD(id),     FIELD(at_ms),       FIELD(task),       FIELD(attempt),
    FIELD(worker), FIELD(revision),    FIELD(started_ms), ENUM(state, TASK_CANCELLED),
    FIELD(text),   FIELD(scaled_from), FIELD(scaled_to),
};
const struct sql_table event_table = TABLE("event", "id", event_columns);
#undef RECORD

#define RECORD struct log_record
static const struct column log_columns[] = {
    FIELD(task), FIELD(attempt), FIELD(position), ENUM(stream, STREAM_STDERR), FIELD(data),
};
const struct sql_table log_table = TABLE("log", "task, attempt, position", log_columns);
#undef RECORD

#define RECORD struct journal_record
static const struct column journal_columns[] = { FIELD(task), FIELD(position), FIELD(data) };
const struct sql_table journal_table = TABLE("journal", "task, position", journal_columns);
#undef RECORD

#define RECORD struct revision_record
static const struct column revision_columns[] = { FIELD(id), FIELD(created_ms), FIELD(submission),
                                                  FIELD(images) };
const struct sql_table revision_table = TABLE("revision", "id", revision_columns);
#undef RECORD

const char *run_state_name(enum run_state state)
{
    static const char *const names[] = { "starting", "running", "stopped", "succeeded", "failed" };
    return names[state];
}

const char *task_state_name(enum task_state state)
{
    static const char *const names[] = { "pending",  "running", "succeeded", "pruned",
                                         "diverged", "failed",  "cancelled" };
    return names[state];
}

const char *worker_state_name(enum worker_state state)
{
    static const char *const names[] = { "starting", "active", "draining", "retired", "lost" };
    return names[state];
}

void run_record_free(struct run_record *record)
{
    sql_table_free_record(&run_table, record);
}

void task_record_free(struct task_record *record)
{
    sql_table_free_record(&task_table, record);
}

void item_record_free(struct item_record *record)
{
    sql_table_free_record(&item_table, record);
}

void worker_record_free(struct worker_record *record)
{
    sql_table_free_record(&worker_table, record);
}

void event_record_free(struct event_record *record)
{
    sql_table_free_record(&event_table, record);
}

void log_record_free(struct log_record *record)
{
    sql_table_free_record(&log_table, record);
}

void revision_record_free(struct revision_record *record)
{
    sql_table_free_record(&revision_table, record);
}
