#include "recorded.h"

#include "metric/journal_downsample.h"

void recorded_open(struct recorded *recorded, const char *metric, const char *step)
{
    *recorded = (struct recorded){ .metric = metric };
    journal_open(&recorded->journal, &(struct buf){ 0 }, step);
    strlist_add(&recorded->words.names, "lr");
    trial_words_add_value(&recorded->words, "adam");
}

static void on_line(void *context, const struct metric_line *line)
{
    struct recorded *recorded = context;
    struct sourced_line sourced = { line, recorded->origin, &recorded->words, recorded->metric };
    if (line->count == 0)
        return;
    struct journal_entry entry = journal_add_line(&recorded->journal, &sourced, 0, 0);
    downsample_journal(&recorded->journal, entry.row.kind, metric_rules_names(recorded->rules));
}

void recorded_add(struct recorded *recorded, const char *text)
{
    struct error err;
    AUTO(metric_rules_free) struct metric_rules *rules = NULL;
    if (metric_rules_new(recorded->metric, recorded->journal.step, NULL, &rules, &err) < 0)
        abort();
    recorded->rules = rules;
    AUTO(metric_reader_free)
    struct metric_reader *reader =
        metric_reader_new(rules, recorded->origin == FROM_OUTPUT ? METRIC_OUTPUT : METRIC_FILE);
    metric_reader_feed(reader, text, strlen(text), (struct metric_sink){ on_line, recorded });
    metric_reader_finish(reader, (struct metric_sink){ on_line, recorded });
}

void recorded_describe(const struct recorded *recorded, struct metric_query query, struct buf *out)
{
    AUTO(line_choice_free) struct line_choice choice = { 0 };
    AUTO(ambiguous_lines_free) struct ambiguous_lines ambiguous = { 0 };
    AUTO(series_free) struct series series = { 0 };
    query.name = recorded->metric;
    if (!line_choice_make(&recorded->journal, &query, &choice, &ambiguous)) {
        buf_adds(out, "none");
        return;
    }
    for (size_t i = 0; i < ambiguous.settings.len; i++)
        buf_addf(out, "%s %s", i ? "," : "?", ambiguous.settings.items[i]);
    if (ambiguous.settings.len > 0)
        return;
    series_build(&series, &recorded->journal, &choice, &query);
    for (size_t i = 0; i < series.curve.len; i++)
        buf_addf(out, "%g ", series.curve.points[i].value);
    buf_addf(out, "= %g", series_score(&series, false, false).value);
}

void recorded_free(struct recorded *recorded)
{
    journal_free(&recorded->journal);
    trial_words_free(&recorded->words);
}
