#include "engine/metrics/journal_writer.h"

#include <math.h>

#include "base/text.h"
#include "engine/metric_secrets.h"

static void add_values(struct trial_words *words, json_t *value)
{
    const char *name;
    json_t *member;
    if (json_is_string(value))
        trial_words_add_value(words, json_string_value(value));
    for (size_t i = 0; i < json_array_size(value); i++)
        add_values(words, json_array_get(value, i));
    json_object_foreach (value, name, member) {
        const char *dot = strrchr(name, '.');
        strlist_add(&words->names, dot ? dot + 1 : name);
        add_values(words, member);
    }
}

static void collect_trial_words(struct task *task)
{
    AUTO_JSON json_t *params = json_loads(task->row.params, 0, NULL);
    AUTO_JSON json_t *items = task->row.items ? json_loads(task->row.items, 0, NULL) : NULL;
    add_values(&task->words, params);
    add_values(&task->words, items);
    task->has_words = true;
}

/* Format 1 knew a commit by the step of its last report. */
static void find_row(struct commit *commit, const struct curve *curve)
{
    size_t count = 0;
    while (count < curve->len && curve->points[count].step < (double)commit->row + 1)
        count++;
    commit->row = (int64_t)count;
}

static void import_format_1(const struct spec_metric *metric, struct task *task)
{
    AUTO(curve_free) struct curve curve = curve_decode(&task->row.curve);
    for (size_t i = 0; i < curve.len; i++) {
        struct metric_value values[] = { { .name = metric->name, .value = curve.points[i].value },
                                         { .name = metric->step, .value = curve.points[i].step } };
        struct metric_line line = { span_of(""), .values = values, .count = metric->step ? 2 : 1 };
        struct sourced_line sourced = { &line, FROM_FORMAT_1, .trial = &task->words };
        journal_add_line(&task->journal, &sourced, 0, 0);
    }
    find_row(&task->row.latest, &curve);
    find_row(&task->row.previous, &curve);
}

void journal_writer_open(const struct engine *engine, struct task *task)
{
    const struct spec_metric *metric = &engine->rules.spec->metric;
    struct task_record *row = &task->row;
    if (task->is_open)
        return;
    task->is_open = true;
    journal_open(&task->journal, &row->journal, metric->step);
    if (!row->has_journal && metric->name && row->attempt_revision >= engine->run.metric_revision)
        import_format_1(metric, task);
    if (!row->has_journal)
        row->spent_ms = engine->run.elapsed_ms; /* at most */
    row->has_journal = true;
}

bool journal_writer_is_imported(const struct task *task)
{
    return task->journal.kind_count > 0 && task->journal.kinds[0].kind.origin == FROM_FORMAT_1;
}

struct metric_reader *journal_writer_reader(const struct engine *engine, struct task *task,
                                            enum stream stream)
{
    if (task->readers[stream])
        return task->readers[stream];
    struct codec saved = { .in = { task->row.readers.data, task->row.readers.len } };
    for (enum stream each = 0; each < STREAM_COUNT; each++) {
        struct bytes state = { 0 };
        codec_bytes(&saved, &state);
        bool has_rows = each == STREAM_METRIC_FILE && !engine->rules.spec->metric.file_is_log;
        task->readers[each] =
            metric_reader_new(engine->rules.metric, has_rows ? METRIC_FILE : METRIC_OUTPUT);
        if (state.len > 0)
            metric_secrets_restore_reader(&task->masks, task->readers[each], state);
    }
    return task->readers[stream];
}

static enum metric_origin origin_of(const struct spec_metric *metric, enum stream stream,
                                    const struct metric_line *line)
{
    if (stream != STREAM_METRIC_FILE)
        return text_equal(line->values[line->count - 1].name, FIELD_REPORT) ? FROM_LOGGER
                                                                            : FROM_OUTPUT;
    if (span_len(line->file) > 0)
        return FROM_FOUND_FILE;
    return metric->from_file ? FROM_NAMED_FILE : FROM_LOGGER;
}

bool journal_writer_add(const struct engine *engine, struct task *task, enum stream stream,
                        const struct metric_line *line, int64_t written_ms,
                        struct journal_entry *out)
{
    const struct spec_metric *metric = &engine->rules.spec->metric;
    AUTO(masked_line_free)
    struct masked_line *masked = metric_secrets_mask_line(&task->masks, metric, line);
    line = masked ? &masked->line : line;
    if (line->count == 0)
        return false;
    if (!task->has_words)
        collect_trial_words(task);
    struct sourced_line sourced = { line, origin_of(metric, stream, line), &task->words,
                                    metric->name };
    *out = journal_add_line(&task->journal, &sourced, engine->run.accounted_ms, written_ms);
    return true;
}

void journal_writer_save_readers(struct task *task)
{
    if (!task->readers[0])
        return;
    buf_set_len(&task->row.readers, 0);
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        AUTO(buf_free) struct buf state = { 0 };
        metric_secrets_save_reader(&task->masks, task->readers[stream], &state);
        codec_bytes(&(struct codec){ .out = &task->row.readers },
                    &(struct bytes){ state.data, state.len });
    }
}

void journal_writer_drop_readers(struct task *task)
{
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        metric_reader_free(STEAL(task->readers[stream]));
    buf_free(&task->row.readers);
}
