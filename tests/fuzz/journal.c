/* The first byte of an input picks the name and the step. The rest is printed text, whose journal
 * must open from its bytes as it was. It is also taken for a damaged journal. */
#include <stdint.h>
#include <string.h>

#include "metric/journal_downsample.h"
#include "metric/score.h"
#include "metric/summary.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

struct recording {
    struct journal journal;
    const char *name;
    const struct strlist *metrics;
    struct trial_words words;
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* A line that starts with ! or ? also stands for the start of an attempt. One of odd length is
 * followed by a save. */
static void on_line(void *context, const struct metric_line *line)
{
    struct recording *recording = context;
    struct journal *journal = &recording->journal;
    char first = span_peek(line->text, 0);
    struct journal_restart restart = { .attempt = 2,
                                       .kept_row = journal->end.number / 2,
                                       .save = journal->end.number / 2,
                                       .may_ignore = first == '?' };
    if (first == '!' || first == '?')
        journal_add_mark(journal, (struct journal_entry){ ENTRY_RESTART, .restart = restart });
    if (line->count == 0)
        return;
    struct sourced_line sourced = { line, FROM_OUTPUT, &recording->words, recording->name };
    downsample_journal(
        journal,
        journal_add_line(journal, &sourced, 0,
                         journal->end.written_ms + INT64_C(10) * (unsigned char)first)
            .row.kind,
        recording->metrics);
    int64_t saved_ms = journal->end.written_ms + (int64_t)span_len(line->text);
    struct journal_save save = { .id = journal->end.number,
                                 .saved_ms = saved_ms,
                                 .first_saved_ms = saved_ms };
    if (span_len(line->text) % 2)
        journal_add_mark(journal, (struct journal_entry){ .type = ENTRY_SAVE, .save = save });
    if (first == '~')
        journal_add_mark(journal, (struct journal_entry){ .type = ENTRY_STARTED_OVER });
}

static void sum_up(const struct journal *journal, const char *name, struct buf *out)
{
    struct metric_query query = { .name = name, .wants_curve = journal->step };
    AUTO(line_choice_free) struct line_choice choice = { 0 };
    AUTO(ambiguous_lines_free) struct ambiguous_lines ambiguous = { 0 };
    AUTO(series_free) struct series series = { 0 };
    AUTO_JSON json_t *last = summary_last(journal);
    json_add(out, last);
    summary_add_nearest(journal, name, 3, out);
    if (!line_choice_make(journal, &query, &choice, &ambiguous))
        return;
    series_build(&series, journal, &choice, &query);
    if (series.curve.len == 0)
        return;
    AUTO_JSON json_t *best = summary_at(journal, &series, series_score(&series, true, false).index);
    json_add(out, best);
}

static void open_copy(const char *data, size_t len, const char *name, const char *step,
                      struct buf *summary)
{
    struct buf bytes = { 0 };
    AUTO(journal_free) struct journal journal;
    buf_add(&bytes, data, len);
    journal_open(&journal, &bytes, step);
    sum_up(&journal, name, summary);
    journal_truncate(&journal, journal.end.number / 2, INT64_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size < 1)
        return 0;
    const char *step = bytes[0] & 1 ? "epoch" : NULL;
    const char *text = (const char *)bytes + 1;
    struct recording recording = { .name = bytes[0] & 2 ? "val acc" : "loss" };
    struct metric_sink sink = { on_line, &recording };
    struct error err;
    AUTO(metric_rules_free) struct metric_rules *rules = NULL;
    require(metric_rules_new(recording.name, step, NULL, &rules, &err) == 0);
    recording.metrics = metric_rules_names(rules);
    AUTO(metric_reader_free) struct metric_reader *reader = metric_reader_new(rules, METRIC_OUTPUT);
    strlist_add(&recording.words.names, "lr");
    trial_words_add_value(&recording.words, "data/adam.csv");
    journal_open(&recording.journal, &(struct buf){ 0 }, step);
    metric_reader_feed(reader, text, size - 1, sink);
    metric_reader_finish(reader, sink);

    AUTO(buf_free) struct buf live = { 0 };
    AUTO(buf_free) struct buf opened = { 0 };
    const struct buf *stored = &recording.journal.bytes;
    sum_up(&recording.journal, recording.name, &live);
    open_copy(buf_str(stored), stored->len, recording.name, step, &opened);
    require(live.len == opened.len && memcmp(live.data, opened.data, live.len) == 0);
    open_copy(text, size - 1, recording.name, step, &opened);
    journal_free(&recording.journal);
    trial_words_free(&recording.words);
    return 0;
}
