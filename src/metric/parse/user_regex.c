#include "metric/parse/user_regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/text.h"
#include "metric/parse/numeral.h"

#define STEPS_PER_LINE 4096
#define STEPS_PER_BYTE 256
#define HEAP_LIMIT_KIB 4096

DEFINE_AUTO(pcre2_match_data, pcre2_match_data_free)
DEFINE_AUTO(pcre2_match_context, pcre2_match_context_free)

struct metric_pattern {
    pcre2_code *code;
    /* PCRE2's table of named groups: each entry is a two-byte group number and then the name. */
    const unsigned char *names;
    uint32_t name_count;
    uint32_t name_entry_size;
};

/* PCRE2's own match limit starts afresh at each position in the line, which leaves a search
 * quadratic. This one covers the whole line. */
struct budget {
    size_t steps_left;
    size_t position;
};

struct match {
    const char *subject;
    const PCRE2_SIZE *offsets;
    size_t group_count;
};

int metric_pattern_new(const char *source, struct metric_pattern **out, struct error *err)
{
    /* Output need not be UTF-8, so the pattern works on bytes. */
    uint32_t options = PCRE2_AUTO_CALLOUT | PCRE2_DUPNAMES | PCRE2_NEVER_UTF;
    int problem;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, options, &problem, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(problem, message, sizeof message);
        return error_set(err, ERR_INVALID, "%s at offset %zu of the pattern", (char *)message,
                         offset);
    }
    /* Where this fails, matching falls back on the interpreter. */
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);

    struct metric_pattern *pattern = xcalloc(1, sizeof *pattern);
    pattern->code = code;
    pcre2_pattern_info(code, PCRE2_INFO_NAMETABLE, &pattern->names);
    pcre2_pattern_info(code, PCRE2_INFO_NAMECOUNT, &pattern->name_count);
    pcre2_pattern_info(code, PCRE2_INFO_NAMEENTRYSIZE, &pattern->name_entry_size);
    *out = pattern;
    return 0;
}

void metric_pattern_free(struct metric_pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_code_free(pattern->code);
    free(pattern);
}

static const char *group_name(const struct metric_pattern *pattern, size_t index)
{
    return (const char *)pattern->names + index * pattern->name_entry_size + 2;
}

static size_t group_number(const struct metric_pattern *pattern, size_t index)
{
    const unsigned char *entry = pattern->names + index * pattern->name_entry_size;
    return (size_t)entry[0] << 8 | entry[1];
}

/* Empty if the group took no part in the match. */
static struct span group_text(struct match match, size_t number)
{
    if (number >= match.group_count || match.offsets[2 * number] >= match.offsets[2 * number + 1])
        return span_of("");
    return (struct span){ match.subject + match.offsets[2 * number],
                          match.subject + match.offsets[2 * number + 1] };
}

bool metric_pattern_defines(const struct metric_pattern *pattern, const char *name,
                            struct wanted_names wanted)
{
    for (size_t i = 0; i < pattern->name_count; i++) {
        if (text_equal(name, group_name(pattern, i)))
            return true;
    }
    return pattern->name_count == 0 && text_equal(name, wanted.metric);
}

/* A group such as (\S+) often takes the punctuation after its number along. */
static bool parse_group(struct span text, double *out)
{
    struct numeral numeral;
    span_skip(&text, is_blank);
    if (!numeral_take(&text, &numeral))
        return false;
    *out = numeral.value;
    return true;
}

static void add_named_groups(const struct metric_pattern *pattern, struct match match,
                             struct line_values *values)
{
    for (size_t i = 0; i < pattern->name_count; i++) {
        double value;
        if (parse_group(group_text(match, group_number(pattern, i)), &value))
            line_values_add(values, span_of(group_name(pattern, i)), value);
    }
}

static void add_numbered_groups(struct match match, struct line_values *values)
{
    /* Each branch of an alternation has groups of its own. */
    size_t number = match.group_count > 1 ? 1 : 0;
    while (number + 1 < match.group_count && span_len(group_text(match, number)) == 0)
        number++;

    struct span first = group_text(match, number);
    double value;
    if (parse_group(first, &value)) {
        if (values->wanted.metric)
            line_values_add(values, span_of(values->wanted.metric), value);
    } else if (parse_group(group_text(match, number + 1), &value)) {
        line_values_add(values, span_trim(first), value);
    }
}

static int spend_budget(pcre2_callout_block *block, void *context)
{
    struct budget *budget = context;
    size_t position = block->current_position;
    size_t steps = 1 + (position > budget->position ? position - budget->position : 0);
    if (steps > budget->steps_left)
        return PCRE2_ERROR_MATCHLIMIT;
    budget->steps_left -= steps;
    budget->position = position;
    return 0;
}

static void add_matches(const struct metric_pattern *pattern, struct span line,
                        struct line_values *values)
{
    AUTO(pcre2_match_data_free)
    pcre2_match_data *data = pcre2_match_data_create_from_pattern(pattern->code, NULL);
    AUTO(pcre2_match_context_free) pcre2_match_context *context = pcre2_match_context_create(NULL);
    if (!data || !context)
        abort();
    struct budget budget = { .steps_left = STEPS_PER_LINE + STEPS_PER_BYTE * span_len(line) };
    pcre2_set_callout(context, spend_budget, &budget);
    pcre2_set_heap_limit(context, HEAP_LIMIT_KIB);

    for (size_t start = 0; start < span_len(line);) {
        int count = pcre2_match(pattern->code, (PCRE2_SPTR)line.at, span_len(line), start, 0, data,
                                context);
        if (count <= 0)
            return;
        struct match match = { line.at, pcre2_get_ovector_pointer(data), (size_t)count };
        if (pattern->name_count > 0)
            add_named_groups(pattern, match, values);
        else
            add_numbered_groups(match, values);
        start = MAX(match.offsets[1], start + 1);
    }
}

void metric_pattern_scan(const struct metric_pattern *pattern, struct span line,
                         struct line_values *values)
{
    for (size_t i = values->count; i-- > 0;) {
        if (metric_pattern_defines(pattern, values->names[i], values->wanted))
            line_values_remove(values, i);
    }
    if (metric_pattern_defines(pattern, values->wanted.metric, values->wanted))
        values->unparsed = span_of("");
    size_t first = values->count;
    add_matches(pattern, line, values);
    for (size_t i = first; i < values->count; i++)
        values->items[i].form = VALUE_PATTERN;
}
