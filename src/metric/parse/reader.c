#include "metric/parse/reader.h"

#include "metric/parse/file_records.h"
#include "metric/parse/heading.h"
#include "metric/parse/line_value_list.h"
#include "metric/parse/name_value_pairs.h"
#include "metric/parse/number_label.h"
#include "metric/parse/printed_table.h"
#include "metric/parse/terminal_lines.h"
#include "metric/parse/user_regex.h"

/* A saved reader is one of these marks, and then input that takes a new reader to the same state.
 * That keeps the format apart from how the state is held. */
#define SAVED_READING '+'
#define SAVED_DROPPING '-'

/* If there is a heading or a table header, this mark and six lines that hold them come first. */
#define SAVED_CONTEXT '^'

struct metric_rules {
    char *name;
    char *step;
    struct strlist names; /* `name` and the further ones */
    struct strlist unusual_names;
    struct metric_pattern *pattern;
};

/* Only the part that suits `input` is used; the other stays zeroed. */
struct metric_reader {
    const struct metric_rules *rules;
    enum metric_input input;
    struct terminal_lines output;
    struct printed_table table;
    struct heading heading;
    struct file_records file;
};

/* Where the values of each line go during one call. */
struct delivery {
    struct metric_reader *reader;
    struct metric_sink sink;
};

int metric_rules_new(const char *name, const char *step, const char *pattern,
                     struct metric_rules **out, struct error *err)
{
    AUTO(metric_rules_free) struct metric_rules *rules = xcalloc(1, sizeof *rules);
    xstrset(&rules->name, name);
    xstrset(&rules->step, step);
    if (name)
        metric_rules_want(rules, name);
    if (pattern && metric_pattern_new(pattern, &rules->pattern, err) < 0)
        return -1;
    *out = STEAL(rules);
    return 0;
}

void metric_rules_want(struct metric_rules *rules, const char *name)
{
    strlist_add(&rules->names, name);
    if (!number_label_is_plain(name))
        strlist_add(&rules->unusual_names, name);
}

const struct strlist *metric_rules_names(const struct metric_rules *rules)
{
    return &rules->names;
}

static struct wanted_names wanted_by(const struct metric_rules *rules)
{
    return (struct wanted_names){ rules->name, rules->step, &rules->names, &rules->unusual_names };
}

bool metric_rules_pattern_defines(const struct metric_rules *rules, const char *name)
{
    return rules->pattern && metric_pattern_defines(rules->pattern, name, wanted_by(rules));
}

void metric_rules_free(struct metric_rules *rules)
{
    if (!rules)
        return;
    metric_pattern_free(rules->pattern);
    strlist_free(&rules->names);
    strlist_free(&rules->unusual_names);
    free(rules->name);
    free(rules->step);
    free(rules);
}

struct metric_reader *metric_reader_new(const struct metric_rules *rules, enum metric_input input)
{
    struct metric_reader *reader = xmalloc(sizeof *reader);
    *reader = (struct metric_reader){ .rules = rules, .input = input };
    return reader;
}

static void reset(struct metric_reader *reader)
{
    terminal_lines_free(&reader->output);
    printed_table_free(&reader->table);
    heading_free(&reader->heading);
    file_records_free(&reader->file);
}

void metric_reader_free(struct metric_reader *reader)
{
    if (!reader)
        return;
    reset(reader);
    free(reader);
}

static bool is_drover_message(struct span line)
{
    return span_take_text(&line, "drover: ");
}

/* Returns the line's heading. */
static struct span scan_output(struct metric_reader *reader, struct span line,
                               struct line_values *values)
{
    if (!printed_table_scan(&reader->table, line, values)) {
        name_value_pairs_scan(line, values);
        printed_table_track_header(&reader->table, line, values);
    }
    if (reader->rules->pattern)
        metric_pattern_scan(reader->rules->pattern, line, values);
    return heading_update(&reader->heading, line, values);
}

static void deliver_line(void *context, struct span text)
{
    const struct delivery *delivery = context;
    struct metric_reader *reader = delivery->reader;
    struct line_values values;
    line_values_init(&values, wanted_by(reader->rules));
    struct metric_line line = { .text = text, .file = span_of_buf(&reader->file.path) };
    if (reader->input == METRIC_FILE)
        file_records_scan(&reader->file, text, &values);
    else
        line.heading = scan_output(reader, is_drover_message(text) ? span_of("") : text, &values);
    line.unparsed = values.unparsed;
    line.values = values.items;
    line.count = values.count;
    if (line.count > 0 || span_len(line.unparsed) > 0)
        delivery->sink.on_line(delivery->sink.context, &line);
}

static void ignore_line(void *context, struct span line)
{
    (void)context;
    (void)line;
}

static void feed(struct metric_reader *reader, struct span data, struct line_sink lines)
{
    if (reader->input == METRIC_FILE)
        file_records_feed(&reader->file, data, lines);
    else
        terminal_lines_feed(&reader->output, data, lines);
}

void metric_reader_feed(struct metric_reader *reader, const char *data, size_t len,
                        struct metric_sink sink)
{
    struct delivery delivery = { reader, sink };
    if (len > 0)
        feed(reader, (struct span){ data, data + len },
             (struct line_sink){ deliver_line, &delivery });
}

void metric_reader_finish(struct metric_reader *reader, struct metric_sink sink)
{
    struct delivery delivery = { reader, sink };
    struct line_sink lines = { deliver_line, &delivery };
    if (reader->input == METRIC_FILE)
        file_records_finish(&reader->file, lines);
    else
        terminal_lines_finish(&reader->output, lines);
}

void metric_reader_peek(struct metric_reader *reader, struct metric_sink sink)
{
    struct metric_reader fresh = { .rules = reader->rules, .input = METRIC_OUTPUT };
    if (reader->input == METRIC_OUTPUT)
        deliver_line(&(struct delivery){ &fresh, sink }, terminal_lines_current(&reader->output));
    reset(&fresh);
}

void metric_reader_skip(struct metric_reader *reader)
{
    if (reader->input == METRIC_FILE)
        file_records_drop(&reader->file);
    else
        terminal_lines_drop(&reader->output);
}

static void save_context(const struct metric_reader *reader, struct buf *out)
{
    const struct buf *lines[] = { &reader->table.header, &reader->table.candidate,
                                  &reader->heading.text, &reader->heading.first_name,
                                  &reader->heading.training_name };
    if (lines[0]->len + lines[1]->len + lines[2]->len + lines[4]->len == 0)
        return;
    buf_addf(out, "%c%d%d\n", SAVED_CONTEXT, reader->table.separators, reader->heading.separators);
    for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
        buf_add(out, buf_str(lines[i]), lines[i]->len);
        buf_addc(out, '\n');
    }
}

static bool is_inside_line(char c)
{
    return c != '\n';
}

static void restore_context(struct metric_reader *reader, struct span *saved)
{
    struct buf *lines[] = { &reader->table.header, &reader->table.candidate, &reader->heading.text,
                            &reader->heading.first_name, &reader->heading.training_name };
    if (!span_take(saved, SAVED_CONTEXT))
        return;
    reader->table.separators = span_peek(*saved, 0) - '0';
    reader->heading.separators = span_peek(*saved, 1) - '0';
    span_skip(saved, is_inside_line);
    for (size_t i = 0; i < ARRAY_LEN(lines) && span_take(saved, '\n'); i++) {
        size_t len = span_skip(saved, is_inside_line);
        buf_add(lines[i], saved->at - len, len);
    }
    span_take(saved, '\n');
}

void metric_reader_save(const struct metric_reader *reader, struct buf *out)
{
    save_context(reader, out);
    AUTO(buf_free) struct buf input = { 0 };
    terminal_lines_save(&reader->output, &input);
    file_records_save(&reader->file, &input);
    bool dropping = reader->output.dropping || reader->file.dropping;
    if (input.len == 0 && !dropping)
        return;
    buf_addc(out, dropping ? SAVED_DROPPING : SAVED_READING);
    buf_add(out, input.data, input.len);
}

void metric_reader_restore(struct metric_reader *reader, const char *data, size_t len)
{
    reset(reader);
    if (len == 0)
        return;
    struct span saved = { data, data + len };
    restore_context(reader, &saved);
    bool dropping = span_take(&saved, SAVED_DROPPING);
    span_take(&saved, SAVED_READING);
    feed(reader, saved, (struct line_sink){ .take = ignore_line });
    if (dropping)
        metric_reader_skip(reader);
}
