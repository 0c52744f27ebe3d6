#include "metric/parse/value_roles.h"

#include "metric/parse/tokens.h"
#include "metric/parse/words.h"

/* These hold for the rest of a line, and the others only for the next metric. */
#define LASTING (WORD_SPLIT | WORD_MEAN | WORD_FINAL | WORD_ASIDE)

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
    if (!(words_role(word) & WORD_ARGUMENTS) && !ends_with(word, "Arguments") &&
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

struct reading {
    const struct metric_line *line;
    struct value_roles *out;
    unsigned roles;    /* of the words so far that hold for the next value */
    struct span label; /* the latest run of words */
    bool has_best;     /* a metric that is the best so far has come */
    const char *echo_end;
    size_t labelled; /* the values before this one had their chance of a split that follows */
};

static const struct metric_value *next_named(const struct tokens *tokens)
{
    const struct metric_line *line = tokens->line;
    for (size_t i = tokens->next_value; i < line->count; i++) {
        if (!(line->values[i].form & VALUE_UNNAMED) &&
            !words_counter(span_of(line->values[i].name)))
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

static void read_word(struct reading *reading, const struct tokens *tokens, struct span word)
{
    const struct metric_line *line = reading->line;
    size_t done = tokens->next_value;
    unsigned roles = words_roles(word);
    const char *value_end = done > 0 ? line->values[done - 1].text.end : NULL;
    if (done > 0 && span_len(line->values[done - 1].text) > 0 && value_end < word.at &&
        only_blanks(value_end + (*value_end == '`'), word.at))
        reading->out[done - 1].is_in_prose = true;
    if (reading->echo_end <= word.at) {
        const char *end = find_end_of_echo(word, line->text.end);
        reading->echo_end = end ? end : reading->echo_end;
    }
    reading->label.at = only_blanks(reading->label.end, word.at) ? reading->label.at : word.at;
    reading->label.end = word.end;
    if (roles & WORD_SPLIT) {
        for (; follows_its_values(tokens, word) && reading->labelled < done; reading->labelled++) {
            unsigned *earlier = &reading->out[reading->labelled].roles;
            *earlier |= *earlier & WORD_SPLIT ? 0 : one_split(roles);
        }
        reading->labelled = done;
        reading->roles &= ~(unsigned)WORD_SPLIT;
    }
    reading->roles |= roles & (LASTING | WORD_BEST | WORD_BATCH);
    reading->roles |= roles & WORD_REMARK ? WORD_BEST : 0;
    bool ends_sentence = word.end < line->text.end && is_one_of(*word.end, ".!");
    if (ends_sentence)
        reading->roles &= ~(unsigned)WORD_TRAIN;
}

static void read_value(struct reading *reading, const struct metric_value *value)
{
    struct value_roles *out = &reading->out[value - reading->line->values];
    struct span name = span_of(value->name);
    unsigned own = words_roles(name);
    bool is_placed = span_len(value->text) > 0;
    *out = (struct value_roles){ .is_echo = is_placed && value->text.at < reading->echo_end };
    if (is_placed && only_blanks(reading->label.end, value->text.at))
        out->label = reading->label;

    /* "Finished training, accuracy: 0.9" is not the accuracy in training. */
    unsigned around = reading->roles;
    if ((around & WORD_FINAL) && !(words_roles(out->label) & WORD_TRAIN))
        around &= ~(unsigned)WORD_TRAIN;
    out->roles = (around & ~(unsigned)WORD_SPLIT) | (own & (WORD_MEAN | WORD_BEST | WORD_REPEAT)) |
                 one_split(own & WORD_SPLIT ? own : around);

    if (words_role(name) & WORD_SPLIT) /* Train: 3 [50/100] */
        reading->roles = (reading->roles & ~(unsigned)WORD_SPLIT) | own;
    out->looks_back = reading->has_best || (words_roles(out->label) & WORD_BEST);
    if (!words_counter(name) && !(value->form & VALUE_UNNAMED)) {
        reading->has_best |= (out->roles & WORD_BEST) != 0;
        reading->roles &= LASTING;
    }
}

/* True if the line also has this value for validation or test, as with loss and val_loss. */
static bool has_evaluated_twin(const struct metric_line *line, const struct value_roles *roles,
                               size_t index)
{
    for (size_t i = 0; i < line->count; i++) {
        if ((roles[i].roles & WORD_EVALUATION) &&
            words_are_in(span_of(line->values[index].name), span_of(line->values[i].name)))
            return true;
    }
    return false;
}

void roles_find(const struct metric_line *line, struct value_roles *out)
{
    struct reading reading = { .line = line, .out = out, .echo_end = line->text.at };
    struct tokens tokens = { .line = line, .at = line->text.at };
    for (struct token token; tokens_next(&tokens, &token);) {
        if (token.value)
            read_value(&reading, token.value);
        else
            read_word(&reading, &tokens, token.word);
    }
    for (size_t i = 0; i < line->count; i++) {
        if (!(out[i].roles & WORD_SPLIT) && has_evaluated_twin(line, out, i))
            out[i].roles |= WORD_TRAIN;
    }
    unsigned outer =
        (words_last_split(line->heading) & WORD_EVALUATION) | words_last_split(line->file);
    unsigned aside = words_roles(line->file) & WORD_ASIDE;
    for (size_t i = 0; i < line->count; i++)
        out[i].roles |= aside | (out[i].roles & WORD_SPLIT ? 0 : outer);
}
