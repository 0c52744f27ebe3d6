#include "engine/metrics/rescore.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "engine/attempt.h"
#include "engine/batch/fail_fast.h"
#include "engine/batch/search_sync.h"
#include "engine/classify_exit.h"
#include "engine/metrics/journal_writer.h"
#include "engine/metrics/measures.h"
#include "engine/metrics/report_processing.h"
#include "engine/metrics/run_line_choice.h"
#include "engine/persist.h"
#include "metric/journal_downsample.h"
#include "metric/parse/number_label.h"

#define TASKS_PER_SAVE 64

struct replay {
    const struct engine *engine;
    struct task *task; /* NULL while the log is only being checked */
    enum stream stream;
    int64_t attempt;
    int64_t position;
    bool has_gap;
};

static void on_line(void *context, const struct metric_line *line)
{
    struct replay *replay = context;
    struct journal_entry entry;
    if (journal_writer_add(replay->engine, replay->task, replay->stream, line, 0, &entry))
        downsample_journal(&replay->task->journal, entry.row.kind,
                           metric_rules_names(replay->engine->rules.metric));
}

/* Assumes that each attempt resumed after the last report of the previous one. */
static bool replay_piece(void *context, void *record)
{
    struct replay *replay = context;
    const struct log_record *piece = record;
    struct task *task = replay->task;
    if (piece->attempt != replay->attempt && task) {
        struct journal_restart restart = { piece->attempt, .kept_row = task->journal.end.number };
        journal_add_mark(&task->journal,
                         (struct journal_entry){ ENTRY_RESTART, .restart = restart });
        journal_writer_drop_readers(task);
    }
    replay->has_gap = piece->position != (piece->attempt == replay->attempt ? replay->position : 0);
    replay->attempt = piece->attempt;
    replay->position = piece->position + (int64_t)piece->data.len;
    replay->stream = piece->stream;
    if (task)
        metric_reader_feed(journal_writer_reader(replay->engine, task, piece->stream),
                           piece->data.data, piece->data.len,
                           (struct metric_sink){ on_line, replay });
    return !replay->has_gap;
}

static bool is_not_printed(void *journal, const struct journal_entry *entry)
{
    if (entry->type != ENTRY_ROW)
        return true;
    enum metric_origin origin =
        ((const struct journal *)journal)->kinds[entry->row.kind].kind.origin;
    return origin != FROM_OUTPUT && origin != FROM_FORMAT_1;
}

/* Two kinds of log cannot be replayed. A gang's mixes the lines of all ranks, and after a failed
 * attempt it is unknown which reports the checkpoint accounts for. */
int rescore_read_log(const struct engine *engine, struct store *store, struct task *task,
                     struct error *err)
{
    const struct task_record *row = &task->row;
    struct query_args from = { { row->id, row->restored ? 1 : row->attempts } };
    struct replay replay = { .engine = engine };
    if (engine->rules.spec->nodes > 1 || (row->restored && row->failures))
        return 0;
    if (store_query(store, QUERY_LOG_FROM, from, replay_piece, &replay, err) < 0)
        return -1;
    if (replay.has_gap || (replay.attempt == row->attempts ? replay.position : 0) != row->log_bytes)
        return 0;
    journal_filter(&task->journal, is_not_printed, &task->journal);
    replay = (struct replay){ .engine = engine, .task = task };
    int result = store_query(store, QUERY_LOG_FROM, from, replay_piece, &replay, err);
    for (replay.stream = 0; replay.stream <= STREAM_STDERR && row->ended_well; replay.stream++)
        metric_reader_finish(journal_writer_reader(engine, task, replay.stream),
                             (struct metric_sink){ on_line, &replay });
    journal_writer_drop_readers(task);
    return result;
}

static bool has_name(const struct journal *journal, const char *name)
{
    for (size_t i = 0; i < journal->kind_count; i++)
        if (name_match_any_field(&journal->kinds[i].kind, name))
            return true;
    return false;
}

/* A new pattern, or a name with unusual characters, changes what the parsers find in the log. */
static bool needs_log(const struct engine *engine, const struct task *task)
{
    const struct spec_metric *metric = &engine->rules.spec->metric;
    const struct strlist *names = metric_rules_names(engine->rules.metric);
    for (size_t i = 1; i < names->len && task->row.attempt_revision < engine->run.revision; i++)
        if (!has_name(&task->journal, names->items[i]) &&
            (journal_writer_is_imported(task) || !number_label_is_plain(names->items[i])))
            return true;
    bool has_pattern = metric->pattern;
    for (size_t i = 0; i < task->journal.kind_count; i++) {
        const struct line_kind *kind = &task->journal.kinds[i].kind;
        for (size_t k = 0; k < kind->field_count; k++)
            has_pattern |= (kind->fields[k].form & VALUE_PATTERN) != 0;
    }
    return task->row.attempt_revision < engine->run.metric_revision && !metric->from_file &&
           (has_pattern || !has_name(&task->journal, metric->name));
}

/* Format 1 took every printed line that had the name. */
static bool has_unchosen_reports(const struct engine *engine, const struct task *task)
{
    const struct task_record *row = &task->row;
    return journal_writer_is_imported(task) && (row->ended_well || row->state == TASK_PRUNED) &&
           !engine->rules.spec->metric.from_file &&
           !(engine->rules.spec->wandb && row->offsets[STREAM_METRIC_FILE] > 0);
}

struct rescoring {
    struct engine *engine;
    struct store *store;
    int (*visit)(struct rescoring *rescoring, struct task *task, struct error *err);
    int64_t after;
    int64_t recovered; /* tasks that had no score, and have one now */
};

static int consider_task(struct rescoring *rescoring, struct task *task, struct error *err)
{
    struct engine *engine = rescoring->engine;
    journal_writer_open(engine, task);
    if (engine->rules.spec->metric.name &&
        (needs_log(engine, task) || has_unchosen_reports(engine, task))) {
        engine_mark_dirty(engine, task);
        if (rescore_read_log(engine, rescoring->store, task, err) < 0)
            return -1;
    }
    run_line_choice_consider(engine, task, task->row.ended_well);
    measures_consider_lines(engine, task);
    return 0;
}

/* A chain or a Redis queue has already acted on the task's outcome, which must then stand. */
static bool may_change_state(const struct spec *spec, const struct task_record *row)
{
    return row->ended_well && !spec->chain && spec->items.from != ITEMS_REDIS &&
           (row->state == TASK_SUCCEEDED || row->state == TASK_DIVERGED || row->unscored);
}

static void classify_again(struct rescoring *rescoring, struct task *task)
{
    struct engine *engine = rescoring->engine;
    struct task_record *row = &task->row;
    AUTO(buf_free) struct buf reason = { 0 };
    enum exit_class exit_class =
        classify_exit(engine, task, &(struct ending){ .outcome = OUTCOME_EXITED }, &reason);
    enum task_state state = exit_class == EXIT_CLASS_SUCCESS    ? TASK_SUCCEEDED
                            : exit_class == EXIT_CLASS_DIVERGED ? TASK_DIVERGED
                                                                : TASK_FAILED;
    fail_fast_count_failure(engine, task, (state == TASK_FAILED) - (row->state == TASK_FAILED));
    rescoring->recovered += row->unscored && state != TASK_FAILED;
    row->unscored = state == TASK_FAILED;
    xstrset(&row->reason, reason.data);
    engine_set_task_state(engine, task, state);
}

static int score_task(struct rescoring *rescoring, struct task *task, struct error *err)
{
    struct engine *engine = rescoring->engine;
    struct task_record *row = &task->row;
    journal_writer_open(engine, task);
    if (has_unchosen_reports(engine, task) &&
        rescore_read_log(engine, rescoring->store, task, err) < 0)
        return -1;
    report_processing_refresh(engine, task);
    report_processing_summarize(engine, task);
    if (may_change_state(engine->rules.spec, row))
        classify_again(rescoring, task);
    bool keeps_value = row->state == TASK_PAUSED || task_is_cancelled_by_hand(row);
    row->value = keeps_value ? row->assessment.score : NAN;
    if (row->state == TASK_SUCCEEDED || row->state == TASK_PRUNED)
        attempt_record_result(engine, task);
    search_sync_update(engine, task);
    return 0;
}

struct task_page {
    struct task_record rows[TASKS_PER_SAVE];
    size_t len;
};

static bool take_row(void *context, void *record)
{
    struct task_page *task_page = context;
    task_page->rows[task_page->len++] = *(struct task_record *)record;
    *(struct task_record *)record = (struct task_record){ 0 };
    return task_page->len < TASKS_PER_SAVE;
}

/* A finished task is loaded here, and the next save unloads it again. */
static int visit_row(struct rescoring *rescoring, struct task_record *row, struct error *err)
{
    struct engine *engine = rescoring->engine;
    struct task *task = engine_task(engine, row->id);
    rescoring->after = row->id;
    if (row->attempts == 0)
        return 0;
    if (!task && persist_load_journal(rescoring->store, row, err) < 0)
        return -1;
    return rescoring->visit(rescoring, task ? task : engine_add_task(engine, row), err);
}

static int visit_all(struct rescoring *rescoring, struct error *err)
{
    struct engine *engine = rescoring->engine;
    AUTO_FREE struct task_page *task_page = xmalloc(sizeof(*task_page));
    rescoring->after = FIRST_TASK - 1;
    int result = 0;
    do {
        task_page->len = 0;
        result = store_query(rescoring->store, QUERY_TASKS_AFTER,
                             (struct query_args){ { rescoring->after } }, take_row, task_page, err);
        for (size_t i = 0; i < task_page->len; i++) {
            result = result < 0 ? -1 : visit_row(rescoring, &task_page->rows[i], err);
            task_record_free(&task_page->rows[i]);
        }
        result = result < 0 ? -1 : persist_save(engine, rescoring->store, NULL, err);
    } while (result == 0 && task_page->len > 0);
    return result;
}

int rescore_if_due(struct engine *engine, struct store *store, struct error *err)
{
    struct run_record *run = &engine->run;
    struct rescoring rescoring = { engine, store, .visit = consider_task };
    if (!run->batch.lines.needs_scoring)
        return 0;
    if (persist_save(engine, store, NULL, err) < 0 ||
        (run->batch.lines.needs_choosing && visit_all(&rescoring, err) < 0))
        return -1;
    run->batch.best_task = 0;
    run->batch.best_value = NAN;
    rescoring.visit = score_task;
    if (visit_all(&rescoring, err) < 0)
        return -1;
    run->batch.lines.needs_choosing = run->batch.lines.needs_scoring = false;
    engine->dirty = true;
    if (run->batch.lines.is_final)
        run_line_choice_announce(engine);
    if (rescoring.recovered > 0)
        engine_notice(engine, run->accounted_ms, "scored %" PRId64 " task%s without training again",
                      rescoring.recovered, text_plural(rescoring.recovered));
    return 0;
}

json_t *rescore_suggest_name(const struct engine *engine, const struct task_record *task)
{
    const struct spec *spec = engine->rules.spec;
    if (!task->unscored || !may_change_state(spec, task) ||
        engine->run.batch.lines.for_score.len > 0)
        return json_null();
    AUTO_JSON json_t *metrics = json_loads(task->metrics, 0, NULL);
    const char *likeliest = json_object_size(metrics) > 1 ? "NAME" : NULL;
    int best = 0;
    const char *name;
    json_t *unused;
    json_object_foreach (metrics, name, unused) {
        int similarity = name_match_similarity(spec->metric.name, name);
        likeliest = similarity > best || !likeliest ? name : likeliest;
        best = MAX(best, similarity);
    }
    return json_text(likeliest);
}
