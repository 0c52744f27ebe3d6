#include "engine/reports.h"

#include <math.h>

#include "base/text.h"
#include "engine/commits.h"
#include "engine/resume.h"
#include "engine/secrets.h"
#include "engine/trials.h"

struct listener {
    const struct ledger *ledger;
    const struct spec_metric *metric;
    struct task *task;
    double peeked;
    struct ledger *judge; /* NULL where the reports are no ground to stop the task early */
};

static void keep_latest(struct listener *listener, const struct metric_value *value, bool wanted)
{
    json_t *metrics = listener->task->metrics;
    const struct strlist *masks = &listener->task->masks;
    bool as_printed = masks->len == 0 || wanted || text_equal(value->name, listener->metric->step);
    AUTO_FREE char *masked = as_printed ? NULL : secrets_metric_name(masks, value);
    const char *name = as_printed ? value->name : masked;
    if (!name)
        return;
    json_t *known = json_object_get(metrics, name);
    if (json_is_real(known) && isfinite(value->value))
        json_real_set(known, value->value);
    else if (known || wanted || json_object_size(metrics) < REPORTS_MAX_NAMES)
        json_object_set_new(metrics, name, json_finite(value->value));
}

static void on_line(void *context, const struct metric_value *values, size_t count)
{
    struct listener *listener = context;
    struct task *task = listener->task;
    bool reported = false;
    if (task->row.pruning)
        return; /* Its result must not depend on how soon it obeys. */
    for (size_t i = 0; i < count; i++) {
        bool wanted = text_equal(values[i].name, listener->metric->name);
        keep_latest(listener, &values[i], wanted);
        if (wanted)
            task->row.last_report = values[i].value;
        if (text_equal(values[i].name, listener->metric->step) && isfinite(values[i].value))
            task->row.last_step = values[i].value;
        resume_note_epoch(task, &values[i]);
        if (!listener->metric->step)
            resume_note_value(task, &values[i]);
        reported = reported || wanted;
    }
    if (!reported)
        return;
    if (task->curve.len == 0)
        commits_on_first_report(task, listener->ledger->run.touched_ms);
    double step = resume_place_report(listener->metric, task);
    curve_put(&task->curve, (struct point){ step, task->row.last_report },
              listener->metric->maximize);
    task->row.reported = true;
    if (listener->judge && !resume_is_unsure(task))
        trials_on_report(listener->judge, task);
}

static void on_peek(void *context, const struct metric_value *values, size_t count)
{
    struct listener *listener = context;
    for (size_t i = 0; i < count; i++)
        if (text_equal(values[i].name, listener->metric->name))
            listener->peeked = values[i].value;
}

/* True once wandb.log has been given the metric. From then on what is printed does not count. */
static bool has_logged(const struct spec *spec, const struct task *task)
{
    return !spec->metric.from_file && spec->metric.name &&
           (task->row.logged || task->row.offsets[STREAM_METRIC_FILE] > 0);
}

/* A script that logs its metric often prints it too, or something else by the same name. */
static void forget_the_printed(struct ledger *ledger, struct task *task)
{
    struct task_record *row = &task->row;
    ledger->metric_is_logged = true;
    if (!task->readers[STREAM_STDOUT] || row->pruning)
        return;
    metric_reader_free(STEAL(task->readers[STREAM_STDOUT]));
    metric_reader_free(STEAL(task->readers[STREAM_STDERR]));
    resume_forget(task);
    row->last_step = row->printed_epoch = row->printed_step = NAN;
}

/* Makes the attempt's readers on first use, from their saved state if there is any. Those for the
 * streams that carry no metrics stay NULL. */
static void open_readers(const struct ledger *ledger, struct task *task)
{
    if (task->readers[STREAM_STDOUT] || task->readers[STREAM_METRIC_FILE])
        return;
    const struct spec *spec = ledger->rules.spec;
    struct codec saved = { .in = { task->row.readers.data, task->row.readers.len } };
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct bytes state = { 0 };
        codec_bytes(&saved, &state);
        bool from_file = stream == STREAM_METRIC_FILE;
        if (from_file ? !spec->metric.from_file && !spec->wandb
                      : spec->metric.from_file || has_logged(spec, task))
            continue;
        bool has_rows = from_file && !spec->metric.file_is_log;
        task->readers[stream] =
            metric_reader_new(ledger->rules.metric, has_rows ? METRIC_FILE : METRIC_OUTPUT);
        if (state.len > 0)
            secrets_restore_reader(&task->masks, task->readers[stream], state);
    }
}

void reports_begin(struct task *task, const struct commit *start)
{
    struct task_record *row = &task->row;
    resume_begin(task, start);
    row->reported = false;
    row->last_report = curve_last(&task->curve).value;
    row->last_step = NAN;
    buf_free(&row->readers);
}

void reports_read(struct ledger *ledger, struct task *task, enum stream stream, struct bytes data,
                  bool after_gap)
{
    open_readers(ledger, task);
    if (has_logged(ledger->rules.spec, task))
        forget_the_printed(ledger, task);
    struct metric_reader *reader = task->readers[stream];
    if (!reader)
        return;
    if (after_gap)
        metric_reader_skip(reader);
    bool may_be_forgotten = ledger->metric_is_logged && stream != STREAM_METRIC_FILE;
    struct listener listener = { ledger, &ledger->rules.spec->metric, task, NAN,
                                 may_be_forgotten ? NULL : ledger };
    metric_reader_feed(reader, data.data, data.len, (struct metric_sink){ on_line, &listener });
}

void reports_end(struct ledger *ledger, struct task *task, const struct ending *ending)
{
    bool whole = ending->outcome == OUTCOME_EXITED;
    struct listener listener = { ledger, &ledger->rules.spec->metric, task, NAN, NULL };
    open_readers(ledger, task);
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        if (task->readers[stream] && whole)
            metric_reader_finish(task->readers[stream], (struct metric_sink){ on_line, &listener });
        metric_reader_free(STEAL(task->readers[stream]));
    }
    buf_free(&task->row.readers);

    /* One that ended before it got going may not have come to read its files yet. */
    if (ending->started_over && (task->row.reported || (whole && ending->code == 0)))
        resume_on_starting_over(task);
}

double reports_value(const struct ledger *ledger, const struct task *task)
{
    const struct spec_metric *metric = &ledger->rules.spec->metric;
    return metric->use_last ? task->row.last_report : curve_best(&task->curve, metric->maximize);
}

double reports_latest(const struct ledger *ledger, struct task *task)
{
    struct listener listener = { ledger, &ledger->rules.spec->metric, task, task->row.last_report,
                                 NULL };
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (task->readers[stream])
            metric_reader_peek(task->readers[stream], (struct metric_sink){ on_peek, &listener });
    return listener.peeked;
}

void reports_encode(struct task *task)
{
    struct task_record *row = &task->row;
    curve_encode(&task->curve, &row->curve);
    curve_encode(&task->marks, &row->marks);
    free(row->metrics);
    row->metrics = json_format(task->metrics);
    if (!task->readers[STREAM_STDOUT] && !task->readers[STREAM_METRIC_FILE])
        return;
    buf_set_len(&row->readers, 0);
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        AUTO(buf_free) struct buf state = { 0 };
        if (task->readers[stream])
            secrets_save_reader(&task->masks, task->readers[stream], &state);
        codec_bytes(&(struct codec){ .out = &row->readers },
                    &(struct bytes){ state.data, state.len });
    }
}

void reports_shelve(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->task_count; i++) {
        reports_encode(ledger->tasks[i]);
        for (int stream = 0; stream < STREAM_COUNT; stream++)
            metric_reader_free(STEAL(ledger->tasks[i]->readers[stream]));
    }
}
