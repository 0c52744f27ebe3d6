#include "engine/metrics/report_processing.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "engine/batch/search_sync.h"
#include "engine/metric_secrets.h"
#include "engine/metrics/journal_writer.h"
#include "engine/metrics/measures.h"
#include "engine/metrics/run_line_choice.h"
#include "engine/metrics/scoring.h"
#include "engine/metrics/skipped_report_rewind.h"
#include "metric/journal_downsample.h"

/* The choice of lines is announced when it is settled, or after an attempt has run this long. */
#define ANNOUNCE_AFTER_MS (10 * SECOND_MS)

struct line_context {
    struct engine *engine;
    struct task *task;
    enum stream stream;
    bool may_prune;
    int64_t written_ms; /* 0 for a last line that the ending completes */
};

static void update_last_report(struct task *task)
{
    size_t len = task->series.curve.len;
    task->row.last_report_row = len > 0 ? task->series.reports[len - 1].row : 0;
}

static enum choice_purpose find_purpose(const struct engine *engine)
{
    return run_line_choice_lacks_rungs(engine) ? FOR_SCORE : FOR_RUNGS;
}

static void build_series(const struct engine *engine, struct task *task)
{
    if (!engine_scores(engine, &task->row))
        return;
    enum choice_purpose purpose = find_purpose(engine);
    struct metric_query query = run_line_choice_query(engine, purpose);
    AUTO(line_choice_free) struct line_choice choice = run_line_choice_get(engine, purpose);
    series_build(&task->series, &task->journal, &choice, &query);
    update_last_report(task);
}

void report_processing_open(const struct engine *engine, struct task *task)
{
    if (task->is_open)
        return;
    journal_writer_open(engine, task);
    if (task->journal.kind_count > 0)
        build_series(engine, task);
}

void report_processing_refresh(struct engine *engine, struct task *task)
{
    journal_writer_open(engine, task);
    build_series(engine, task);
    search_sync_on_series_replaced(engine, task);
    engine_mark_dirty(engine, task);
}

/* Without a counter, an attempt's first report and its saves show where it resumed. */
static void realign(struct engine *engine, struct task *task)
{
    const struct series *series = &task->series;
    if (!task->row.restored || series->curve.len == 0 ||
        script_progress_is_known(&series->reports[series->curve.len - 1].progress))
        return;
    report_processing_refresh(engine, task);
    engine->run.batch.reports_first |= series->reports_first;
}

void report_processing_on_commit(struct engine *engine, struct task *task,
                                 const struct commit_notice *notice)
{
    if (!engine_scores(engine, &task->row) || task->row.announced.save != notice->commit)
        return;
    struct journal_save save = {
        .id = notice->commit,
        .saved_ms = notice->saved_ms,
        .first_saved_ms = notice->first_saved_ms,
        .unwatched_ms = notice->unwatched_ms,
        .name = notice->save_name,
        .answers_stop = notice->answers_stop,
    };
    journal_add_mark(&task->journal, (struct journal_entry){ .type = ENTRY_SAVE, .save = save });
    realign(engine, task);
}

static void refresh_the_others(struct engine *engine, const struct task *task)
{
    for (size_t i = 0; i < engine->task_count; i++) {
        struct task *other = engine->tasks[i];
        if (other != task && other->row.attempts > 0 && !task_is_finished(other))
            report_processing_refresh(engine, other);
    }
}

/* The first few rows of a kind show whether it is a batch's or a fold's, so the choice is revisited
 * only when its count reaches a power of two. */
static bool may_change_the_choice(const struct engine *engine, const struct task *task,
                                  size_t index)
{
    const struct journal_kind *kind = &task->journal.kinds[index];
    return (kind->count & (kind->count - 1)) == 0 &&
           name_match_any_field(&kind->kind, engine->rules.spec->metric.name);
}

/* Returns true if the chosen fields changed. The series has then been rebuilt from the whole
 * journal. */
static bool reconsider(struct engine *engine, struct task *task, bool has_ended_well)
{
    if (run_line_choice_consider(engine, task, has_ended_well))
        refresh_the_others(engine, task);
    enum choice_purpose purpose = find_purpose(engine);
    struct metric_query query = run_line_choice_query(engine, purpose);
    AUTO(line_choice_free) struct line_choice choice = run_line_choice_get(engine, purpose);
    struct chosen_fields *known = &task->series.fields;
    struct chosen_fields fields = { 0 };
    line_choice_apply(&choice, &task->journal, &query, &fields);
    bool differs = false;
    for (size_t i = 0; i < fields.len; i++) {
        bool is_new = !has_ended_well && task->journal.kinds[i].count == 1 &&
                      task->journal.kinds[i].last_row == task->journal.end.number;
        differs =
            differs || (!is_new && fields.items[i] != (i < known->len ? known->items[i] : -1));
    }
    free(known->items);
    *known = fields;
    if (differs)
        report_processing_refresh(engine, task);
    return differs;
}

static void on_report(const struct line_context *line_context, const struct journal_row *row)
{
    struct engine *engine = line_context->engine;
    struct task *task = line_context->task;
    if (!task->row.reported)
        realign(engine, task);
    update_last_report(task);
    task->row.reported = true;
    skipped_reports_on_report(engine, task);
    bool is_slow = engine->run.accounted_ms - task->row.started_ms >= ANNOUNCE_AFTER_MS;
    if (is_slow && task->series.curve.len > 1 && !engine->run.batch.lines.is_announced &&
        !run_line_choice_is_provisional(engine, task))
        run_line_choice_announce(engine);
    search_sync_on_report(engine, task, row, line_context->may_prune && !task->row.rewinding);
}

static void record_unparsed(struct engine *engine, struct task *task,
                            const struct metric_line *line, enum stream stream)
{
    if (task->unread)
        return;
    struct buf text = { 0 };
    buf_addc(&text, '"');
    metric_secrets_add_printable(&task->masks, line->unparsed, &text);
    buf_addf(&text, "\" stands for %s but is no number", engine->rules.spec->metric.name);
    task->unread = buf_steal(&text);
    if ((stream != STREAM_METRIC_FILE && task->series.curve.len == 0) ||
        engine->batch.warned_of_unparsed)
        return;
    engine->batch.warned_of_unparsed = true;
    engine_notice(engine, engine->run.accounted_ms, "%s: %s, so it is left out",
                  task_label(task->row.id).text, task->unread);
}

static void on_line(void *context, const struct metric_line *line)
{
    const struct line_context *line_context = context;
    struct engine *engine = line_context->engine;
    struct task *task = line_context->task;
    struct journal_entry entry;
    if (task->row.pruning)
        return; /* A pruned trial's result must not depend on how quickly it stops. */
    if (span_len(line->unparsed) > 0)
        record_unparsed(engine, task, line, line_context->stream);
    if (!journal_writer_add(engine, task, line_context->stream, line, line_context->written_ms,
                            &entry))
        return;
    skipped_reports_track_epoch(task, &entry.row);
    if (engine_scores(engine, &task->row)) {
        bool is_rebuilt =
            may_change_the_choice(engine, task, entry.row.kind) && reconsider(engine, task, false);
        if (is_rebuilt ? task->row.last_report_row == entry.row.number
                       : series_add_entry(&task->series, &task->journal, &entry))
            on_report(line_context, &entry.row);
    }
    if (downsample_journal(&task->journal, entry.row.kind,
                           metric_rules_names(engine->rules.metric)))
        build_series(engine, task);
}

void report_processing_truncate(struct engine *engine, struct task *task, int64_t row,
                                int64_t attempt)
{
    struct task_record *own = &task->row;
    journal_writer_open(engine, task);
    if (task->journal.bytes.len == 0)
        return;
    journal_truncate(&task->journal, row, row > 0 ? attempt : 0);
    if (row == 0) {
        own->latest.row = own->previous.row = own->announced.row = own->fallback_attempt = 0;
        own->is_doubtful = false;
    }
    report_processing_refresh(engine, task);
    report_processing_summarize(engine, task);
}

void report_processing_begin(struct engine *engine, struct task *task, const struct commit *start)
{
    report_processing_open(engine, task);
    skipped_reports_begin(engine, task, start);
    task->row.reported = task->row.ended_well = false;
    xstrset(&task->unread, NULL);
    journal_writer_drop_readers(task);
}

void report_processing_read(struct engine *engine, struct task *task, enum stream stream,
                            struct bytes data, int64_t written_ms, bool after_gap)
{
    report_processing_open(engine, task);
    struct metric_reader *reader = journal_writer_reader(engine, task, stream);
    struct line_context line_context = { engine, task, stream, .may_prune = true,
                                         .written_ms = written_ms };
    if (after_gap)
        metric_reader_skip(reader);
    metric_reader_feed(reader, data.data, data.len, (struct metric_sink){ on_line, &line_context });
}

void report_processing_summarize(const struct engine *engine, struct task *task)
{
    bool has_score =
        engine_scores(engine, &task->row) && !run_line_choice_is_ambiguous(engine, task);
    AUTO(scoring_free)
    struct scoring scoring = has_score ? scoring_of_run(engine) : (struct scoring){ 0 };
    scoring_assess(&scoring, task, &task->row.assessment, &task->row.metrics);
    measures_update(engine, task);
    curve_encode(&task->series.curve, &task->row.curve);
}

void report_processing_end(struct engine *engine, struct task *task, const struct ending *ending)
{
    struct task_record *row = &task->row;
    bool is_whole = ending->outcome == OUTCOME_EXITED;
    report_processing_open(engine, task);
    for (enum stream stream = 0; stream < STREAM_COUNT && is_whole; stream++) {
        struct line_context line_context = { engine, task, stream, .may_prune = false };
        if (task->readers[stream] || row->readers.len > 0)
            metric_reader_finish(journal_writer_reader(engine, task, stream),
                                 (struct metric_sink){ on_line, &line_context });
    }
    journal_writer_drop_readers(task);
    row->ended_well = is_whole && ending->code == 0 && !row->pruning;

    /* An attempt that ended before its first report may simply not have read its files yet. */
    if (ending->started_over && (row->reported || row->ended_well)) {
        journal_add_mark(&task->journal, (struct journal_entry){ .type = ENTRY_STARTED_OVER });
        report_processing_refresh(engine, task);
    }
    if (row->ended_well && engine_scores(engine, &task->row)) {
        reconsider(engine, task, true);
        run_line_choice_announce(engine);
    }
    measures_consider_lines(engine, task);
    if (!ending->started_over)
        skipped_reports_on_ending(engine, task);
    report_processing_summarize(engine, task);
    search_sync_on_ending(engine, task);
    engine->run.batch.lines.needs_scoring |= row->ended_well && journal_writer_is_imported(task);
}

struct peek {
    const char *name;
    double value;
};

static void on_peek(void *context, const struct metric_line *line)
{
    struct peek *peek = context;
    for (size_t i = 0; i < line->count; i++)
        if (text_equal(line->values[i].name, peek->name))
            peek->value = line->values[i].value;
}

double report_processing_latest(const struct engine *engine, struct task *task)
{
    const struct spec_metric *metric = &engine->rules.spec->metric;
    report_processing_open(engine, task);
    struct peek peek = { metric->name, curve_last(&task->series.curve).value };
    for (int stream = 0; stream < STREAM_COUNT && !metric->from_file; stream++)
        if (task->readers[stream])
            metric_reader_peek(task->readers[stream], (struct metric_sink){ on_peek, &peek });
    return peek.value;
}

double report_processing_step(const struct engine *engine, struct task *task)
{
    report_processing_open(engine, task);
    const struct journal_cursor *end = &task->journal.end;
    double step = NAN;
    for (size_t stream = 0; stream < JOURNAL_STREAMS; stream++)
        step =
            end->active_streams >> stream & 1 ? fmax(step, end->progress[stream].named_step) : step;
    return step;
}

void report_processing_encode(const struct engine *engine, struct task *task)
{
    journal_writer_save_readers(task);
    struct stopper *stopper = search_sync_stopper(engine, &task->row);
    if (task->is_open && stopper)
        stopper_save(stopper, task->row.id, &task->row.rungs);
}

void report_processing_close_readers(struct engine *engine)
{
    for (size_t i = 0; i < engine->task_count; i++) {
        struct task *task = engine->tasks[i];
        journal_writer_save_readers(task);
        for (int stream = 0; stream < STREAM_COUNT; stream++)
            metric_reader_free(STEAL(task->readers[stream]));
    }
}
