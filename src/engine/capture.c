#include "engine/capture.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "engine/trials.h"

#define LAST_WORDS_BYTES ((size_t)8192)
#define QUOTED_BYTES 300
#define LOG_PIECE_BYTES (64 * KIB)

struct listener {
    const struct spec_metric *metric;
    struct task *task;
    double peeked;
    struct ledger *judge; /* NULL where the reports are no ground to stop the task early */
};

static void keep_latest(struct listener *listener, const struct metric_value *value, bool wanted)
{
    json_t *metrics = listener->task->metrics;
    json_t *known = json_object_get(metrics, value->name);
    if (json_is_real(known) && isfinite(value->value))
        json_real_set(known, value->value);
    else if (known || wanted || json_object_size(metrics) < CAPTURE_MAX_NAMES)
        json_object_set_new(metrics, value->name, json_finite(value->value));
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
        reported = reported || wanted;
    }
    if (!reported)
        return;
    double step = task->row.last_step;
    if (isnan(step))
        step = task->curve.len > 0 ? curve_last(&task->curve).step + 1 : 1;
    curve_put(&task->curve, (struct point){ step, task->row.last_report },
              listener->metric->maximize);
    task->row.reported = true;
    if (listener->judge)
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
           task->row.offsets[STREAM_METRIC_FILE] > 0;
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
    const struct commit *start = row->restored == row->latest.id ? &row->latest : &row->previous;
    curve_cut(&task->curve, row->restored && row->restored == start->id ? start->step : NAN);
    row->last_step = NAN;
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
            metric_reader_restore(task->readers[stream], state.data, state.len);
    }
}

void capture_begin(struct task *task, double step)
{
    struct task_record *row = &task->row;
    curve_cut(&task->curve, step);
    if (!row->restored)
        json_object_clear(task->metrics);
    row->reported = false;
    row->last_report = curve_last(&task->curve).value;
    row->last_step = NAN;
    row->log_bytes = 0;
    memset(row->offsets, 0, sizeof(row->offsets));
    buf_free(&row->readers);
    task->unreceipted_bytes = 0;
}

static void add_to_log(struct ledger *ledger, struct task *task, enum stream stream,
                       struct bytes data)
{
    struct log_record *last = ledger->log_count ? &ledger->logs[ledger->log_count - 1] : NULL;
    if (!last || last->task != task->row.id || last->attempt != task->row.attempts ||
        last->position + (int64_t)last->data.len != task->row.log_bytes || last->stream != stream ||
        last->data.len + data.len > LOG_PIECE_BYTES) {
        struct log_record piece = {
            task->row.id, task->row.attempts, task->row.log_bytes, stream, { 0 }
        };
        PUSH(ledger->logs, ledger->log_count, piece);
        last = &ledger->logs[ledger->log_count - 1];
    }
    buf_add(&last->data, data.data, data.len);
    ledger->log_bytes += data.len;
    ledger->untrimmed_bytes += data.len;
    task->row.log_bytes += (int64_t)data.len;
}

/* Most of a flood thus never reaches the disk. */
static void trim_logs(struct ledger *ledger)
{
    size_t kept = 0;
    for (size_t i = 0; i < ledger->log_count; i++) {
        struct log_record *piece = &ledger->logs[i];
        const struct task *task = ledger_task(ledger, piece->task);
        if (task && task->row.attempts == piece->attempt && piece->position >= LOG_HEAD_BYTES &&
            piece->position < task->row.log_bytes - LOG_TAIL_BYTES) {
            ledger->log_bytes -= piece->data.len;
            log_record_free(piece);
        } else {
            ledger->logs[kept++] = *piece;
        }
    }
    ledger->log_count = kept;
    ledger->untrimmed_bytes = 0;
}

void capture_log(struct ledger *ledger, struct task *task, enum stream stream, struct bytes data)
{
    add_to_log(ledger, task, stream, data);
    ledger_touch(ledger, task);
    if (ledger->untrimmed_bytes >= MIB)
        trim_logs(ledger);
}

struct bytes capture_take_new(int64_t *offset, const struct output *output)
{
    int64_t end = output->offset + (int64_t)output->data.len;
    size_t len = (size_t)MAX(MIN(end - *offset, (int64_t)output->data.len), 0);
    if (len > 0)
        *offset = end;
    return (struct bytes){ output->data.data + output->data.len - len, len };
}

void capture_keep_last_words(struct buf *words, struct bytes data)
{
    size_t len = MIN(data.len, LAST_WORDS_BYTES);
    buf_add(words, data.data + data.len - len, len);
    buf_drop(words, words->len - MIN(words->len, LAST_WORDS_BYTES));
}

void capture_output(struct ledger *ledger, struct task *task, const struct output *output)
{
    int64_t *offset = &task->row.offsets[output->stream];
    int64_t lost = MAX(output->offset - *offset, 0);
    struct bytes data = capture_take_new(offset, output);
    if (data.len == 0)
        return;
    task->unreceipted_bytes += (int64_t)data.len;
    ledger_touch(ledger, task);

    if (output->stream != STREAM_METRIC_FILE) {
        task->row.log_bytes += lost; /* which leaves a gap in the log to show for it */
        capture_log(ledger, task, output->stream, data);
    }
    if (output->stream == STREAM_STDERR)
        capture_keep_last_words(&task->row.last_words, data);

    open_readers(ledger, task);
    if (has_logged(ledger->rules.spec, task))
        forget_the_printed(ledger, task);
    struct metric_reader *reader = task->readers[output->stream];
    if (!reader)
        return;
    if (lost > 0)
        metric_reader_skip(reader);
    bool may_be_forgotten = ledger->metric_is_logged && output->stream != STREAM_METRIC_FILE;
    struct listener listener = { &ledger->rules.spec->metric, task, NAN,
                                 may_be_forgotten ? NULL : ledger };
    metric_reader_feed(reader, data.data, data.len, (struct metric_sink){ on_line, &listener });
}

void capture_end(struct ledger *ledger, struct task *task, bool whole)
{
    struct listener listener = { &ledger->rules.spec->metric, task, NAN, NULL };
    open_readers(ledger, task);
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        if (task->readers[stream] && whole)
            metric_reader_finish(task->readers[stream], (struct metric_sink){ on_line, &listener });
        metric_reader_free(STEAL(task->readers[stream]));
    }
    buf_free(&task->row.readers);
}

double capture_value(const struct ledger *ledger, const struct task *task)
{
    const struct spec_metric *metric = &ledger->rules.spec->metric;
    return metric->use_last ? task->row.last_report : curve_best(&task->curve, metric->maximize);
}

double capture_latest(const struct ledger *ledger, struct task *task)
{
    struct listener listener = { &ledger->rules.spec->metric, task, task->row.last_report, NULL };
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (task->readers[stream])
            metric_reader_peek(task->readers[stream], (struct metric_sink){ on_peek, &listener });
    return listener.peeked;
}

bool capture_has_said(const struct buf *words, const char *const *phrases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (memmem(buf_str(words), words->len, phrases[i], strlen(phrases[i])))
            return true;
    return false;
}

/* torchrun follows a script's error with a page of its own, which starts with one of these. */
static size_t length_before_torchrun(const struct buf *words)
{
    static const char *const verdict[] = { "ChildFailedError" };
    static const char *const openings[] = {
        "elastic/multiprocessing/api.py:",
        "elastic.multiprocessing.api",
        "destroy_process_group() was not called",
    };
    const char *text = buf_str(words);
    size_t len = words->len;
    for (size_t i = 0; i < ARRAY_LEN(openings) && capture_has_said(words, verdict, 1); i++) {
        const char *found = memmem(text, len, openings[i], strlen(openings[i]));
        const char *newline = found ? memrchr(text, '\n', (size_t)(found - text)) : NULL;
        if (found)
            len = newline ? (size_t)(newline - text) : 0;
    }
    return len;
}

void capture_add_last_words(const struct task *task, struct buf *out)
{
    const char *text = buf_str(&task->row.last_words);
    size_t end = length_before_torchrun(&task->row.last_words);
    while (end > 0 && isspace((unsigned char)text[end - 1]))
        end--;
    size_t start = end;
    while (start > 0 && text[start - 1] != '\n' && text[start - 1] != '\r')
        start--;
    while (start < end && isspace((unsigned char)text[start]))
        start++;
    if (start == end)
        return;
    buf_adds(out, ": ");
    text_add_printable(out, text + start, MIN(end - start, QUOTED_BYTES));
    if (end - start > QUOTED_BYTES)
        buf_adds(out, "...");
}

void capture_encode(struct task *task)
{
    struct task_record *row = &task->row;
    curve_encode(&task->curve, &row->curve);
    free(row->metrics);
    row->metrics = json_format(task->metrics);
    if (!task->readers[STREAM_STDOUT] && !task->readers[STREAM_METRIC_FILE])
        return;
    buf_set_len(&row->readers, 0);
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        AUTO(buf_free) struct buf state = { 0 };
        if (task->readers[stream])
            metric_reader_save(task->readers[stream], &state);
        codec_bytes(&(struct codec){ .out = &row->readers },
                    &(struct bytes){ state.data, state.len });
    }
}

void capture_shelve(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->task_count; i++) {
        capture_encode(ledger->tasks[i]);
        for (int stream = 0; stream < STREAM_COUNT; stream++)
            metric_reader_free(STEAL(ledger->tasks[i]->readers[stream]));
    }
}
