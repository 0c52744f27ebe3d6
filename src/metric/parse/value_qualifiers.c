#include "metric/parse/value_qualifiers.h"

#include "metric/parse/line_tokens.h"
#include "metric/parse/vocabulary.h"

/* These roles apply to the rest of a line. Other roles apply only to the next metric. */
#define LINE_WIDE_ROLES (WORD_SPLIT | WORD_MEAN | WORD_FINAL | WORD_AUXILIARY)

static unsigned one_split(unsigned roles)
{
    return roles & WORD_TRAIN        ? WORD_TRAIN
           : roles & WORD_VALIDATION ? WORD_VALIDATION
                                     : roles & WORD_TEST;
}

static bool only_blanks(const char *from, const char *to)
{
    struct span gap = { from, to };
    return from && from < to && span_skip(&gap, is_blank) > 0 && gap.at == to;
}

static bool ends_with(struct span word, const char *end)
{
    word.at = word.end - MIN(span_len(word), strlen(end));
    return span_equals(word, end);
}

/* Where the arguments end that this word introduces, as in Namespace(...); or NULL. */
static const char *find_end_of_echo(struct span word, const char *line_end)
{
    if (!(vocabulary_role(word) & WORD_ARGUMENTS) && !ends_with(word, "Arguments") &&
        !ends_with(word, "Args") && !ends_with(word, "Config"))
        return NULL;
    struct span rest = { word.end, line_end };
    bool has_colon = span_take(&rest, ':');
    span_skip(&rest, is_blank);
    if (!is_one_of(span_peek(rest, 0), "({"))
        return has_colon && span_take_text(&word, "arg") ? line_end : NULL;
    for (size_t depth = 0; rest.at < rest.end; rest.at++) {
        depth += is_one_of(*rest.at, "({");
        if (is_one_of(*rest.at, ")}") && --depth == 0)
            break;
    }
    return rest.at;
}

struct scan {
    const struct metric_line *line;
    struct value_roles *out;
    unsigned roles;    /* of the words so far that hold for the next value */
    struct span label; /* the latest run of words */
    bool has_best;     /* a metric that is the best so far has come */
    const char *echo_end;
    size_t labelled; /* a split word can no longer apply to the values before this index */
};

static const struct metric_value *next_named(const struct tokens *tokens)
{
    const struct metric_line *line = tokens->line;
    for (size_t i = tokens->next_value; i < line->count; i++) {
        if (!(line->values[i].form & VALUE_UNNAMED) &&
            !vocabulary_counter(span_of(line->values[i].name)))
            return &line->values[i];
    }
    return NULL;
}

/* In "loss 0.3 (val)" and {"loss": 0.3, "split": "val"} the word follows its values. */
static bool follows_its_values(const struct tokens *tokens, struct span word)
{
    const struct metric_value *next = next_named(tokens);
    struct span rest = { word.end, tokens->line->text.end };
    return !next || is_quote(span_peek(rest, 0)) || span_peek(rest, 0) == ')';
}

static void read_word(struct scan *scan, const struct tokens *tokens, struct span word)
{
    const struct metric_line *line = scan->line;
    size_t done = tokens->next_value;
    unsigned roles = vocabulary_roles(word);
    const char *value_end = done > 0 ? line->values[done - 1].text.end : NULL;
    if (done > 0 && span_len(line->values[done - 1].text) > 0 && value_end < word.at &&
        only_blanks(value_end + (*value_end == '`'), word.at))
        scan->out[done - 1].is_in_prose = true;
    if (scan->echo_end <= word.at) {
        const char *end = find_end_of_echo(word, line->text.end);
        scan->echo_end = end ? end : scan->echo_end;
    }
    scan->label.at = only_blanks(scan->label.end, word.at) ? scan->label.at : word.at;
    scan->label.end = word.end;
    if (roles & WORD_SPLIT) {
        for (; follows_its_values(tokens, word) && scan->labelled < done; scan->labelled++) {
            unsigned *earlier = &scan->out[scan->labelled].roles;
            *earlier |= *earlier & WORD_SPLIT ? 0 : one_split(roles);
        }
        scan->labelled = done;
        scan->roles &= ~(unsigned)WORD_SPLIT;
    }
    scan->roles |= roles & (LINE_WIDE_ROLES | WORD_BEST | WORD_BATCH);
    scan->roles |= roles & WORD_REMARK ? WORD_BEST : 0;
    bool ends_sentence = word.end < line->text.end && is_one_of(*word.end, ".!");
    if (ends_sentence)
        scan->roles &= ~(unsigned)WORD_TRAIN;
}

static void read_value(struct scan *scan, const struct metric_value *value)
{
    struct value_roles *out = &scan->out[value - scan->line->values];
    struct span name = span_of(value->name);
    unsigned own = vocabulary_roles(name);
    bool is_placed = span_len(value->text) > 0;
    *out = (struct value_roles){ .is_echo = is_placed && value->text.at < scan->echo_end };
    if (is_placed && only_blanks(scan->label.end, value->text.at))
        out->label = scan->label;

    /* "Finished training, accuracy: 0.9" is not the accuracy in training. */
    unsigned around = scan->roles;
    if ((around & WORD_FINAL) && !(vocabulary_roles(out->label) & WORD_TRAIN))
        around &= ~(unsigned)WORD_TRAIN;
    out->roles = (around & ~(unsigned)WORD_SPLIT) | (own & (WORD_MEAN | WORD_BEST | WORD_REPEAT)) |
                 one_split(own & WORD_SPLIT ? own : around);

    if (vocabulary_role(name) & WORD_SPLIT) /* Train: 3 [50/100] */
        scan->roles = (scan->roles & ~(unsigned)WORD_SPLIT) | own;
    out->refers_to_best = scan->has_best || (vocabulary_roles(out->label) & WORD_BEST);
    if (!vocabulary_counter(name) && !(value->form & VALUE_UNNAMED)) {
        scan->has_best |= (out->roles & WORD_BEST) != 0;
        scan->roles &= LINE_WIDE_ROLES;
    }
}

/* True if the line also has this value for validation or test, as with loss and val_loss. */
static bool has_evaluation_counterpart(const struct metric_line *line,
                                       const struct value_roles *roles, size_t index)
{
    for (size_t i = 0; i < line->count; i++) {
        if ((roles[i].roles & WORD_EVALUATION) &&
            vocabulary_are_in(span_of(line->values[index].name), span_of(line->values[i].name)))
            return true;
    }
    return false;
}

void value_roles_find(const struct metric_line *line, struct value_roles *out)
{
    struct scan scan = { .line = line, .out = out, .echo_end = line->text.at };
    struct tokens tokens = { .line = line, .at = line->text.at };
    for (struct token token; tokens_next(&tokens, &token);) {
        if (token.value)
            read_value(&scan, token.value);
        else
            read_word(&scan, &tokens, token.word);
    }
    for (size_t i = 0; i < line->count; i++) {
        if (!(out[i].roles & WORD_SPLIT) && has_evaluation_counterpart(line, out, i))
            out[i].roles |= WORD_TRAIN;
    }
    unsigned outer = (vocabulary_last_split(line->heading) & WORD_EVALUATION) |
                     vocabulary_last_split(line->file);
    unsigned aside = vocabulary_roles(line->file) & WORD_AUXILIARY;
    for (size_t i = 0; i < line->count; i++)
        out[i].roles |= aside | (out[i].roles & WORD_SPLIT ? 0 : outer);
}
