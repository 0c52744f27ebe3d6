#include "engine/rescore.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "engine/attempt.h"
#include "engine/probation.h"
#include "engine/reports.h"
#include "engine/trials.h"

/* A shorter name is part of another by chance. */
#define SHORTEST_ALIKE 3

/* A file of metrics is not stored, and a gang's log has every rank's lines. A chain and Redis have
 * acted on the failure already. After an earlier failure, it is not known which reports led to the
 * checkpoint. */
static bool is_eligible(const struct ledger *ledger, const struct task_record *row)
{
    const struct spec *spec = ledger->rules.spec;
    return row->unscored && spec->metric.name && !spec->metric.from_file && spec->nodes <= 1 &&
           !spec->chain && spec->items.from != ITEMS_REDIS && !(row->restored && row->failures);
}

struct replay {
    struct ledger ledger; /* with the rules alone, so that no task is stopped early */
    struct task task;
    int64_t position;
    bool has_gap;
};

/* Each attempt is taken to go on from all that the one before reported. */
static void begin_attempt(struct replay *replay, int64_t attempt)
{
    struct task *task = &replay->task;
    reports_end(&replay->ledger, task, &(struct ending){ .outcome = OUTCOME_INTERRUPTED });
    reports_begin(task, &(struct commit){ .id = 1, .step = curve_last(&task->curve).step });
    task->row.attempts = attempt;
    replay->position = 0;
}

static bool replay_piece(void *context, void *record)
{
    struct replay *replay = context;
    const struct log_record *piece = record;
    if (piece->task != replay->task.row.id)
        return false;
    if (piece->attempt != replay->task.row.attempts)
        begin_attempt(replay, piece->attempt);
    replay->has_gap = piece->position != replay->position;
    replay->position += (int64_t)piece->data.len;
    reports_read(&replay->ledger, &replay->task, piece->stream,
                 (struct bytes){ piece->data.data, piece->data.len }, false);
    return !replay->has_gap;
}

static void take_score(struct ledger *ledger, struct task_record *row, struct task *replayed)
{
    struct task *task = ledger_add_task(ledger, row);
    curve_free(&task->curve);
    task->curve = replayed->curve;
    replayed->curve = (struct curve){ 0 };
    json_object_update(task->metrics, replayed->metrics);
    task->row.last_report = replayed->row.last_report;
    task->row.unscored = false;
    probation_count_failure(ledger, task, -1);
    if (isfinite(task->row.last_report)) {
        xstrset(&task->row.reason, NULL);
        ledger_set_task_state(ledger, task, TASK_SUCCEEDED);
        attempt_keep_result(ledger, task);
    } else {
        free(task->row.reason);
        task->row.reason = xasprintf("its last %s was not finite", ledger->rules.spec->metric.name);
        ledger_set_task_state(ledger, task, TASK_DIVERGED);
    }
    trials_tell(ledger, task);
}

struct rescoring {
    struct ledger *ledger;
    struct store *store;
    struct error *err;
    int result;
    int64_t count;
};

static bool rescore_task(void *context, void *record)
{
    struct rescoring *rescoring = context;
    struct ledger *ledger = rescoring->ledger;
    struct task_record *row = record;
    if (!is_eligible(ledger, row) || ledger_task(ledger, row->id))
        return true;
    struct replay replay = {
        .ledger.rules = { .spec = ledger->rules.spec, .metric = ledger->rules.metric },
        .task = { .row.id = row->id, .metrics = json_object() },
    };
    struct task *task = &replay.task;
    struct query_args from = { { row->id, row->restored ? 1 : row->attempts } };
    rescoring->result =
        store_query(rescoring->store, QUERY_LOG_FROM, from, replay_piece, &replay, rescoring->err);
    if (task->row.attempts != row->attempts)
        begin_attempt(&replay, row->attempts);
    reports_end(&replay.ledger, task, &(struct ending){ .outcome = OUTCOME_EXITED });

    /* Where no setting is tried, or in a batch, a value that is not finite is a failure. */
    bool is_whole = rescoring->result == 0 && !replay.has_gap && replay.position == row->log_bytes;
    if (is_whole && task->curve.len > 0 &&
        (isfinite(task->row.last_report) ||
         row->item_count <= (ledger->rules.spec->space.len > 0))) {
        take_score(ledger, row, task);
        rescoring->count++;
    }
    curve_free(&task->curve);
    curve_free(&task->marks);
    json_decref(task->metrics);
    task_record_free(&task->row);
    return rescoring->result == 0;
}

int rescore_from_logs(struct ledger *ledger, struct store *store, int64_t now_ms, struct error *err)
{
    struct rescoring rescoring = { ledger, store, .err = err };
    if (ledger->run.metric_revision != ledger->run.revision)
        return 0;
    if (store_query(store, QUERY_FAILED, (struct query_args){ 0 }, rescore_task, &rescoring, err) <
        0)
        return -1;
    if (rescoring.count > 0)
        ledger_notice(ledger, now_ms,
                      "scored %" PRId64 " task%s from the log, without training again",
                      rescoring.count, text_plural(rescoring.count));
    return rescoring.result;
}

json_t *rescore_suggest_name(const struct ledger *ledger, const struct task_record *task)
{
    if (!is_eligible(ledger, task) || ledger->run.best_task ||
        task->log_bytes > LOG_HEAD_BYTES + LOG_TAIL_BYTES)
        return json_null();
    AUTO_JSON json_t *metrics = json_loads(task->metrics, 0, NULL);
    struct suggestion suggestion = { .typed = ledger->rules.spec->metric.name };
    const char *only = NULL;
    const char *alike = NULL;
    const char *name;
    json_t *unused;
    json_object_foreach (metrics, name, unused) {
        suggestion_offer(&suggestion, name);
        if (strlen(name) > MAX(alike ? strlen(alike) : 0, SHORTEST_ALIKE - 1) &&
            (strstr(name, suggestion.typed) || strstr(suggestion.typed, name)))
            alike = name;
        only = only ? "NAME" : name;
    }
    return json_text(suggestion.best ? suggestion.best : alike ? alike : only);
}
