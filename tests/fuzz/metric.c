/* The first byte of an input picks the rules and the kind of stream, the second how to split it,
 * and the rest is the stream. Splitting, peeking and restoring must make no difference. */
#include <stdint.h>
#include <string.h>

#include "base/text.h"
#include "metric/parse/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

struct setup {
    const char *name;
    const char *step;
    const char *pattern;
    enum metric_input input;
};

static const struct setup setups[] = {
    { NULL, NULL, NULL, METRIC_OUTPUT },
    { "loss", "epoch", NULL, METRIC_OUTPUT },
    { "Val Loss", "step", NULL, METRIC_OUTPUT },
    { "loss", NULL, "(\\w*) is (\\S*)|^\\S+$", METRIC_OUTPUT },
    { "loss", "n", "#(?<n>\\d+)|(?<loss>\\S+)!", METRIC_OUTPUT },
    { "loss", "epoch", NULL, METRIC_FILE },
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void record_line(void *context, const struct metric_line *line)
{
    const struct metric_value *values = line->values;
    require(line->count <= METRIC_MAX_PER_LINE);
    if (span_len(line->heading) > 0)
        buf_add(context, line->heading.at, span_len(line->heading));
    for (size_t i = 0; i < line->count; i++) {
        struct span text = values[i].text;
        require(span_len(text) == 0 || (text.at >= line->text.at && text.end <= line->text.end));
        size_t len = strlen(values[i].name);
        require(len > 0 && len <= METRIC_MAX_NAME && text_is_utf8(values[i].name, len));
        buf_add(context, values[i].name, len + 1);
        buf_add(context, &values[i].value, sizeof values[i].value);
    }
    buf_addc(context, '\n');
}

/* Peeks, then hands over to a new reader as a restarted coordinator would. */
static struct metric_reader *restart(struct metric_reader *reader, const struct metric_rules *rules,
                                     enum metric_input input)
{
    AUTO(buf_free) struct buf peeked = { 0 };
    AUTO(buf_free) struct buf saved = { 0 };
    metric_reader_peek(reader, (struct metric_sink){ record_line, &peeked });
    metric_reader_save(reader, &saved);
    require(saved.len <= 3 * METRIC_MAX_LINE);
    metric_reader_free(reader);
    reader = metric_reader_new(rules, input);
    metric_reader_restore(reader, saved.data, saved.len);
    return reader;
}

static void read_in_pieces(const struct metric_rules *rules, enum metric_input input,
                           const char *data, size_t len, size_t piece, struct buf *found)
{
    struct metric_sink sink = { record_line, found };
    AUTO(metric_reader_free) struct metric_reader *reader = metric_reader_new(rules, input);
    for (size_t at = 0; at < len; at += piece) {
        if (at > 0)
            reader = restart(reader, rules, input);
        metric_reader_feed(reader, data + at, MIN(piece, len - at), sink);
    }
    metric_reader_finish(reader, sink);
}

static void restore_from_junk(const struct metric_rules *rules, enum metric_input input,
                              const char *data, size_t len)
{
    AUTO(buf_free) struct buf found = { 0 };
    AUTO(metric_reader_free) struct metric_reader *reader = metric_reader_new(rules, input);
    metric_reader_restore(reader, data, len);
    metric_reader_feed(reader, data, len, (struct metric_sink){ record_line, &found });
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size < 2)
        return 0;
    struct setup setup = setups[bytes[0] % ARRAY_LEN(setups)];
    const char *data = (const char *)bytes + 2;
    size_t len = size - 2;
    /* Each restart costs as much as the line so far, so their number is capped. */
    size_t piece = 1 + bytes[1] % 16 + len / 64;

    struct error err;
    AUTO(metric_rules_free) struct metric_rules *rules = NULL;
    require(metric_rules_new(setup.name, setup.step, setup.pattern, &rules, &err) == 0);

    AUTO(buf_free) struct buf whole = { 0 };
    AUTO(buf_free) struct buf split = { 0 };
    read_in_pieces(rules, setup.input, data, len, len, &whole);
    read_in_pieces(rules, setup.input, data, len, piece, &split);
    require(whole.len == split.len && memcmp(buf_str(&whole), buf_str(&split), whole.len) == 0);

    restore_from_junk(rules, setup.input, data, len);
    return 0;
}
