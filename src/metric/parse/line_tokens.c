#include "metric/parse/line_tokens.h"

#include "metric/parse/vocabulary.h"

/* As in resnet152. A word with more digits is more likely an id. */
#define MAX_DIGITS_IN_WORD 3

static size_t token_char(struct span text)
{
    char c = *text.at;
    return is_word(c) || is_one_of(c, "-./\\'@%+~") ? 1 : vocabulary_first_letter(text);
}

static bool is_a_key(struct span token, const char *line_end)
{
    struct span rest = { token.end, line_end };
    bool is_quoted = token.end[-1] == '\'' || span_take(&rest, '"');
    return span_peek(rest, 0) == (is_quoted ? ':' : '=');
}

/* The word that a token is or starts with; empty if there is none. */
static struct span word_of(struct span token)
{
    struct span none = { token.at, token.at };
    struct span first;
    if (!vocabulary_take_part(&token, &first) || is_digit(*first.at))
        return none;
    struct span word = first;
    size_t digits = 0;
    for (struct span part; vocabulary_take_part(&token, &part); word.end = part.end) {
        if (is_one_of(part.at[-1], "./\\"))
            return span_equals(part, "py") && (vocabulary_role(word) & WORD_EVALUATION) ? word
                                                                                        : none;
        if (is_digit(*part.at))
            digits += digits ? MAX_DIGITS_IN_WORD : span_len(part);
    }
    unsigned role = digits ? vocabulary_role(first) : 0;
    if (role & WORD_SPLIT)
        return first; /* valid_0 */
    bool is_path = first.at > none.at && first.at[-1] == '/';
    return is_path || digits > MAX_DIGITS_IN_WORD || (role & WORD_COUNTER) ? none : word;
}

bool tokens_next(struct tokens *tokens, struct token *out)
{
    const struct metric_line *line = tokens->line;
    for (;;) {
        const struct metric_value *value =
            tokens->next_value < line->count ? &line->values[tokens->next_value] : NULL;
        if (value && (span_len(value->text) == 0 || value->text.at <= tokens->at)) {
            tokens->next_value++;
            if (span_len(value->text) > 0)
                tokens->at = MAX(tokens->at, value->text.end);
            *out = (struct token){ .value = value };
            return true;
        }
        struct span rest = { tokens->at, value ? value->text.at : line->text.end };
        if (span_len(rest) == 0)
            return false;
        for (size_t size; rest.at < rest.end && (size = token_char(rest)) > 0;)
            rest.at += size;
        struct span token = { tokens->at, rest.at };
        tokens->at = rest.at + (span_len(token) == 0);
        if (span_len(token) == 0 || is_a_key(token, line->text.end))
            continue;
        *out = (struct token){ .word = word_of(token) };
        if (span_len(out->word) > 0)
            return true;
    }
}
