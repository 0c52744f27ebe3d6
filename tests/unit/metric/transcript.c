#include "transcript.h"

#include "../unit.h"

struct metric_rules *setup_rules(struct setup setup)
{
    struct metric_rules *rules = NULL;
    assert_ok(metric_rules_new(setup.name, setup.step, setup.pattern, &rules, &err));
    return rules;
}

static void add_line(void *context, const struct metric_line *line)
{
    for (size_t i = 0; i < line->count; i++) {
        const struct metric_value *value = &line->values[i];
        const char *sign = value->form & VALUE_LOOSE ? "~" : value->form & VALUE_UNNAMED ? "" : "=";
        buf_addf(context, "%s%s%.12g%c", value->form & VALUE_POSITION ? "@" : value->name, sign,
                 value->value, i + 1 < line->count ? ' ' : '\n');
    }
}

struct metric_sink transcript_sink(struct buf *transcript)
{
    return (struct metric_sink){ .on_line = add_line, .context = transcript };
}

void transcribe(struct setup setup, const char *data, size_t len, struct buf *transcript)
{
    AUTO(metric_rules_free) struct metric_rules *rules = setup_rules(setup);
    AUTO(metric_reader_free) struct metric_reader *reader = metric_reader_new(rules, setup.input);
    metric_reader_feed(reader, data, len, transcript_sink(transcript));
    metric_reader_finish(reader, transcript_sink(transcript));
}

static void transcribe_bytes(struct setup setup, const char *data, size_t len, bool restart,
                             struct buf *transcript)
{
    AUTO(metric_rules_free) struct metric_rules *rules = setup_rules(setup);
    AUTO(metric_reader_free) struct metric_reader *reader = metric_reader_new(rules, setup.input);
    for (size_t i = 0; i < len; i++) {
        metric_reader_feed(reader, data + i, 1, transcript_sink(transcript));
        if (restart) {
            AUTO(buf_free) struct buf saved = { 0 };
            metric_reader_save(reader, &saved);
            metric_reader_free(reader);
            reader = metric_reader_new(rules, setup.input);
            metric_reader_restore(reader, saved.data, saved.len);
        }
    }
    metric_reader_finish(reader, transcript_sink(transcript));
}

void assert_transcript(struct setup setup, const char *data, size_t len, const char *expected)
{
    static const char *const ways[] = { "whole", "by bytes", "with restarts" };
    for (size_t way = 0; way < ARRAY_LEN(ways); way++) {
        AUTO(buf_free) struct buf found = { 0 };
        if (way == 0)
            transcribe(setup, data, len, &found);
        else
            transcribe_bytes(setup, data, len, way == 2, &found);
        if (strcmp(buf_str(&found), expected) != 0)
            fail_msg("read %s, <%.*s> gave <%s>, not <%s>", ways[way], (int)MIN(len, 200), data,
                     buf_str(&found), expected);
    }
}

void assert_each_example(struct setup setup, const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_transcript(setup, examples[i].text, strlen(examples[i].text),
                          examples[i].transcript);
}
