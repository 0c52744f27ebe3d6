#include "metric/name_match.h"

#include "base/text.h"
#include "metric/parse/vocabulary.h"

/* Shorter prefixes match by chance. */
#define MIN_PREFIX_LEN 3

static bool is_as_written(const struct line_field *field, const char *name)
{
    struct span rest = span_of(name);
    struct span label = span_of(field->label);
    size_t len = strlen(field->name);
    if (span_len(rest) <= len + 1)
        return span_equals(rest, field->name);
    rest.end -= len + 1;
    label.at = label.end - MIN(span_len(label), span_len(rest));
    return *rest.end == ' ' && text_equal(rest.end + 1, field->name) &&
           span_len(label) == span_len(rest) && memcmp(label.at, rest.at, span_len(rest)) == 0 &&
           (label.at == field->label || label.at[-1] == ' ');
}

/* In "teacher loss 1 student loss 2" the first word says nothing of the second value. */
static bool labels_another(const struct line_kind *kind, const struct line_field *field,
                           struct span word)
{
    for (size_t i = 0; i < kind->field_count && *field->label; i++) {
        if (text_equal(kind->fields[i].name, field->name) &&
            vocabulary_are_in(word, span_of(kind->fields[i].label)))
            return true;
    }
    return false;
}

/* True if each part of the name is one of the field's, or a word of its line or its file's path
 * that applies to it. */
static bool covers(const struct line_kind *kind, const struct line_field *field, struct span name)
{
    for (struct span part; vocabulary_take_part(&name, &part);) {
        if (vocabulary_are_in(part, span_of(field->name)) ||
            vocabulary_are_in(part, span_of(field->label)))
            continue;
        unsigned split = vocabulary_role(part) & WORD_SPLIT;
        bool is_near = vocabulary_are_in(part, span_of(kind->words)) ||
                       vocabulary_are_in(part, span_of(kind->file));
        if ((split && !(split & field->roles)) || !is_near || labels_another(kind, field, part))
            return false;
    }
    return true;
}

static bool has_parts(struct span text)
{
    struct span part;
    return vocabulary_take_part(&text, &part);
}

enum metric_match name_match_field(const struct line_kind *kind, const struct line_field *field,
                                   const char *name)
{
    if (field->is_echo || (field->form & VALUE_UNNAMED))
        return METRIC_MATCH_NONE;
    if (is_as_written(field, name))
        return METRIC_MATCH_AS_WRITTEN;
    struct span typed = span_of(name);
    struct span own = span_of(field->name);
    struct span head = span_of(field->head);

    /* In "accuracy: train 0.9, val 0.8", and under a heading "Mean", the name is among the line's
     * words. */
    bool is_named = (has_parts(own) && vocabulary_are_in(own, typed)) ||
                    (has_parts(head) && vocabulary_are_in(head, typed)) ||
                    ((vocabulary_role(own) & (WORD_SPLIT | WORD_MEAN)) &&
                     !(vocabulary_roles(typed) & WORD_SPLIT));
    return is_named && has_parts(typed) && covers(kind, field, typed) ? METRIC_MATCH_IN_PARTS
                                                                      : METRIC_MATCH_NONE;
}

bool name_match_any_field(const struct line_kind *kind, const char *name)
{
    for (size_t i = 0; i < kind->field_count; i++) {
        if (name_match_field(kind, &kind->fields[i], name) != METRIC_MATCH_NONE)
            return true;
    }
    return false;
}

void name_match_add_full_name(const struct line_kind *kind, const struct line_field *field,
                              struct buf *out)
{
    AUTO_FREE char *words = xasprintf("%s %s", kind->words, kind->file);
    struct span rest = span_of(words);
    unsigned split =
        vocabulary_roles(span_of(field->name)) & WORD_SPLIT ? 0 : field->roles & WORD_SPLIT;
    for (struct span part; split && vocabulary_take_part(&rest, &part);) {
        if (vocabulary_role(part) & split) {
            buf_addf(out, "%.*s ", (int)span_len(part), part.at);
            break;
        }
    }
    buf_adds(out, field->name);
}

static int similarity_of_parts(struct span a, struct span b)
{
    size_t len = MIN(span_len(a), span_len(b));
    bool is_split = vocabulary_role(a) & WORD_SPLIT;
    if (is_split)
        return (vocabulary_role(a) & vocabulary_role(b) & WORD_SPLIT) != 0;
    if (span_equals_any_case(a, b))
        return 4;
    a.end = a.at + len;
    b.end = b.at + len;
    return len >= MIN_PREFIX_LEN && span_equals_any_case(a, b) ? 3 : 0;
}

int name_match_similarity(const char *typed, const char *name)
{
    struct suggestion suggestion = { .typed = typed };
    suggestion_offer(&suggestion, name);
    int sum = suggestion.best ? 4 : 0;
    for (struct span rest = span_of(typed), part; vocabulary_take_part(&rest, &part);) {
        int best = 0;
        for (struct span others = span_of(name), other; vocabulary_take_part(&others, &other);) {
            int similarity = similarity_of_parts(part, other);
            best = MAX(best, similarity);
        }
        sum += best;
    }
    return sum;
}
