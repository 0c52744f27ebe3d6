#include "agent/metrics/name_hints.h"

#define MAX_NAME_BYTES 256

/* A name's words in lower case, with a blank before and after each. The word lists below have
 * the same form. The phrase lists also have commas between their entries. */
struct words {
    char text[2 * MAX_NAME_BYTES + 2];
};

static const char METRICS[] =
    " metric metrics result results history hist progress log logs stats statistics summary curve"
    " curves score scores scalars loss losses eval evaluation evals report performance monitor ";
static const char DATA[] =
    " pred preds predict predicted prediction predictions submission oof prob probs probabilities"
    " logits label labels targets true sample samples examples generations completions responses"
    " dataset annotation annotations embedding embeddings features vocab tokenizer tokens merges"
    " index indices ids manifest matrix weights importance importances fpr tpr thresholds trace ";
static const char SETTINGS[] =
    " config configs configuration cfg conf hparams hyperparameters hyperparams params parameters"
    " args arguments settings options opt opts flags variant meta metadata schema ";
static const char STEPS[] =
    " epoch step iter iteration itr round episode generation timestep timesteps ";
static const char CONTAINERS[] =
    ", history , log history , log , logs , epochs , steps , metrics , results , records , curve ,"
    " curves , training history , per epoch ,";
static const char SAMPLE_COLUMNS[] =
    ", id , idx , sample , sample id , example id , image id , doc id , image , filename , text ,"
    " label , labels , true label , target , actual , ground truth , y , y true , y pred , pred ,"
    " preds , prediction , predicted , prob , probability , prompt , question , answer ,"
    " completion , response ,";

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static struct words words_of(struct span name)
{
    struct words words = { " " };
    size_t len = 1;
    for (size_t i = 0; i < MIN(span_len(name), MAX_NAME_BYTES); i++) {
        char c = name.at[i];
        char next = span_peek(name, i + 1);
        if (!is_alpha(c))
            continue;
        words.text[len++] = lower_case(c);
        if (!is_alpha(next) || (is_lower(c) && !is_lower(next)))
            words.text[len++] = ' ';
    }
    return words;
}

/* Removes the last word and returns it with its blanks. Returns an empty span if none is left. */
static struct span take_last_word(struct span *words)
{
    if (span_len(*words) < 2)
        return span_of("");
    struct span word = { memrchr(words->at, ' ', span_len(*words) - 1), words->end };
    words->end = word.at + 1;
    return word;
}

static bool has_word(const char *list, struct span word)
{
    return span_len(word) > 0 && memmem(list, strlen(list), word.at, span_len(word));
}

static bool has_phrase(const char *list, struct span name)
{
    struct words words = words_of(name);
    size_t len = strlen(words.text);
    for (const char *at = list; (at = strstr(at, words.text)); at++)
        if (at[-1] == ',' && at[len] == ',')
            return true;
    return false;
}

enum name_kind name_hints_classify(struct span name)
{
    struct words words = words_of(name);
    struct span rest = span_of(words.text);
    for (struct span word; span_len(word = take_last_word(&rest)) > 0;) {
        if (has_word(METRICS, word))
            return NAME_METRICS;
        if (has_word(DATA, word))
            return NAME_DATA;
        if (has_word(SETTINGS, word))
            return NAME_SETTINGS;
    }
    return NAME_UNKNOWN;
}

bool name_hints_is_step(struct span name)
{
    struct words words = words_of(name);
    struct span rest = span_of(words.text);
    if (!has_word(STEPS, take_last_word(&rest)))
        return false;
    struct span before = take_last_word(&rest);
    return span_len(before) == 0 ||
           has_word(" global train trainer training total current time ", before);
}

bool name_hints_is_sample_column(struct span name)
{
    return has_phrase(SAMPLE_COLUMNS, name);
}

bool name_hints_is_container(struct span name)
{
    return has_phrase(CONTAINERS, name);
}

bool name_hints_contains(struct span name, const char *part)
{
    struct words wanted = words_of(span_of(part));
    if (strlen(wanted.text) == 1)
        return *part && memmem(name.at, span_len(name), part, strlen(part));
    struct words words = words_of(name);
    return strstr(words.text, wanted.text) != NULL;
}

bool name_hints_contains_any(struct span name, const char *parts)
{
    AUTO_FREE char *copy = xstrdup(parts);
    char *rest = copy;
    for (const char *part; (part = strsep(&rest, "\n"));)
        if (name_hints_contains(name, part))
            return true;
    return false;
}
