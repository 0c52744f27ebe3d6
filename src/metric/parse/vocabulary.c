#include "metric/parse/vocabulary.h"

#include "base/text.h"

#define MAX_WORD_LEN 20

struct entry {
    const char *word;
    unsigned role;
};

/* In alphabetical order. */
static const struct entry vocabulary[] = {
    { "achieved", WORD_FINAL },
    { "across", WORD_PREPOSITION },
    { "after", WORD_PREPOSITION },
    { "all", WORD_MEAN },
    { "am", WORD_NOISE },
    { "apr", WORD_NOISE },
    { "args", WORD_ARGUMENTS },
    { "arguments", WORD_ARGUMENTS },
    { "at", WORD_PREPOSITION },
    { "aug", WORD_NOISE },
    { "average", WORD_MEAN },
    { "averaged", WORD_MEAN },
    { "avg", WORD_MEAN },
    { "baseline", WORD_AUXILIARY },
    { "batch", WORD_BATCH },
    { "batch_idx", WORD_BATCH },
    { "before", WORD_AUXILIARY },
    { "best", WORD_BEST | WORD_REMARK },
    { "cfg", WORD_ARGUMENTS },
    { "chance", WORD_AUXILIARY },
    { "change", WORD_AUXILIARY },
    { "checkpoint", WORD_REMARK },
    { "class", WORD_INDEX },
    { "complete", WORD_FINAL },
    { "completed", WORD_FINAL },
    { "config", WORD_ARGUMENTS },
    { "configuration", WORD_ARGUMENTS },
    { "converged", WORD_FINAL },
    { "current_epoch", WORD_EPOCH },
    { "cv", WORD_FOLD | WORD_MEAN },
    { "debug", WORD_NOISE },
    { "dec", WORD_NOISE },
    { "delta", WORD_AUXILIARY },
    { "dev", WORD_VALIDATION },
    { "deviation", WORD_AUXILIARY },
    { "done", WORD_FINAL },
    { "early", WORD_REMARK },
    { "earlystopping", WORD_REMARK },
    { "ep", WORD_EPOCH },
    { "episode", WORD_STEP },
    { "epoch", WORD_EPOCH },
    { "eta", WORD_NOISE },
    { "eval", WORD_VALIDATION },
    { "evaluate", WORD_VALIDATION },
    { "evaluating", WORD_VALIDATION },
    { "evaluation", WORD_VALIDATION },
    { "feb", WORD_NOISE },
    { "final", WORD_FINAL },
    { "finished", WORD_FINAL },
    { "flags", WORD_ARGUMENTS },
    { "fold", WORD_FOLD },
    { "for", WORD_PREPOSITION },
    { "fri", WORD_NOISE },
    { "generation", WORD_STEP },
    { "global", WORD_MEAN },
    { "global_step", WORD_STEP },
    { "guess", WORD_AUXILIARY },
    { "h", WORD_NOISE },
    { "highest", WORD_BEST },
    { "holdout", WORD_VALIDATION },
    { "hparams", WORD_ARGUMENTS },
    { "hyperparameters", WORD_ARGUMENTS },
    { "improved", WORD_REMARK },
    { "in", WORD_PREPOSITION },
    { "inf", WORD_NOISE },
    { "info", WORD_NOISE },
    { "initial", WORD_AUXILIARY },
    { "is", WORD_FILLER },
    { "it", WORD_STEP },
    { "iter", WORD_STEP },
    { "iteration", WORD_STEP },
    { "itr", WORD_STEP },
    { "jan", WORD_NOISE },
    { "jul", WORD_NOISE },
    { "jun", WORD_NOISE },
    { "label", WORD_INDEX },
    { "learn", WORD_TRAIN },
    { "loaded", WORD_AUXILIARY },
    { "lowest", WORD_BEST },
    { "m", WORD_NOISE },
    { "mar", WORD_NOISE },
    { "may", WORD_NOISE },
    { "mean", WORD_MEAN },
    { "min", WORD_NOISE },
    { "minibatch", WORD_BATCH },
    { "mins", WORD_NOISE },
    { "minute", WORD_NOISE },
    { "minutes", WORD_NOISE },
    { "mon", WORD_NOISE },
    { "ms", WORD_NOISE },
    { "namespace", WORD_ARGUMENTS },
    { "nan", WORD_NOISE },
    { "new", WORD_REMARK },
    { "nov", WORD_NOISE },
    { "num_updates", WORD_STEP },
    { "oct", WORD_NOISE },
    { "of", WORD_PREPOSITION | WORD_FILLER },
    { "on", WORD_PREPOSITION },
    { "oof", WORD_VALIDATION | WORD_MEAN },
    { "options", WORD_ARGUMENTS },
    { "opts", WORD_ARGUMENTS },
    { "over", WORD_PREPOSITION },
    { "overall", WORD_MEAN },
    { "parameters", WORD_ARGUMENTS },
    { "params", WORD_ARGUMENTS },
    { "patience", WORD_REMARK },
    { "pm", WORD_NOISE },
    { "pretrain", WORD_AUXILIARY },
    { "pretrained", WORD_AUXILIARY },
    { "pretraining", WORD_AUXILIARY },
    { "previous", WORD_AUXILIARY },
    { "random", WORD_AUXILIARY },
    { "rank", WORD_INDEX },
    { "reference", WORD_AUXILIARY },
    { "repeat", WORD_FOLD | WORD_REPEAT },
    { "restored", WORD_AUXILIARY },
    { "result", WORD_FINAL },
    { "results", WORD_FINAL },
    { "resumed", WORD_AUXILIARY },
    { "resuming", WORD_AUXILIARY },
    { "round", WORD_STEP },
    { "run", WORD_FOLD | WORD_REPEAT },
    { "s", WORD_NOISE },
    { "sanity", WORD_AUXILIARY },
    { "sat", WORD_NOISE },
    { "saved", WORD_REMARK },
    { "saving", WORD_REMARK },
    { "sec", WORD_NOISE },
    { "second", WORD_NOISE },
    { "seconds", WORD_NOISE },
    { "secs", WORD_NOISE },
    { "seed", WORD_FOLD | WORD_REPEAT },
    { "sep", WORD_NOISE },
    { "settings", WORD_ARGUMENTS },
    { "split", WORD_FOLD | WORD_REPEAT },
    { "std", WORD_AUXILIARY },
    { "stdev", WORD_AUXILIARY },
    { "step", WORD_STEP },
    { "stopping", WORD_REMARK },
    { "sun", WORD_NOISE },
    { "target", WORD_AUXILIARY },
    { "te", WORD_TEST },
    { "test", WORD_TEST },
    { "testing", WORD_TEST },
    { "testset", WORD_TEST },
    { "threshold", WORD_AUXILIARY },
    { "thu", WORD_NOISE },
    { "tolerance", WORD_AUXILIARY },
    { "top", WORD_INDEX },
    { "total_timesteps", WORD_STEP },
    { "tr", WORD_TRAIN },
    { "train", WORD_TRAIN },
    { "trained", WORD_FINAL },
    { "training", WORD_TRAIN },
    { "trainset", WORD_TRAIN },
    { "trn", WORD_TRAIN },
    { "tst", WORD_TEST },
    { "tue", WORD_NOISE },
    { "untrained", WORD_AUXILIARY },
    { "update", WORD_STEP },
    { "us", WORD_NOISE },
    { "va", WORD_VALIDATION },
    { "val", WORD_VALIDATION },
    { "vali", WORD_VALIDATION },
    { "valid", WORD_VALIDATION },
    { "validate", WORD_VALIDATION },
    { "validating", WORD_VALIDATION },
    { "validation", WORD_VALIDATION },
    { "valset", WORD_VALIDATION },
    { "variance", WORD_AUXILIARY },
    { "warmup", WORD_AUXILIARY },
    { "warn", WORD_NOISE },
    { "warning", WORD_NOISE },
    { "was", WORD_FILLER },
    { "wed", WORD_NOISE },
};

static int compare(const void *word, const void *entry)
{
    return strcmp(word, ((const struct entry *)entry)->word);
}

unsigned vocabulary_role(struct span word)
{
    char lower[MAX_WORD_LEN + 1] = "";
    if (span_len(word) > MAX_WORD_LEN)
        return 0;
    for (size_t i = 0; i < span_len(word); i++)
        lower[i] = lower_case(word.at[i]);
    const struct entry *entry =
        bsearch(lower, vocabulary, ARRAY_LEN(vocabulary), sizeof(*vocabulary), compare);
    return entry ? entry->role : 0;
}

unsigned vocabulary_roles(struct span name)
{
    unsigned roles = 0;
    for (struct span part; vocabulary_take_part(&name, &part);)
        roles |= vocabulary_role(part);
    return roles;
}

unsigned vocabulary_last_split(struct span text)
{
    unsigned split = 0;
    for (struct span part; vocabulary_take_part(&text, &part);)
        split = vocabulary_role(part) & WORD_SPLIT ? vocabulary_role(part) & WORD_SPLIT : split;
    return split;
}

unsigned vocabulary_counter(struct span name)
{
    const char *slash = memrchr(name.at, '/', span_len(name));
    name.at = slash ? slash + 1 : name.at;
    return vocabulary_role(name) & WORD_COUNTER;
}

/* Roughly, the alphabets and ideographs, without the symbols that bars are drawn with. */
static bool is_foreign_letter(uint32_t code_point)
{
    return (code_point >= 0xc0 && code_point < 0x2000) ||
           (code_point >= 0x3040 && code_point < 0xd800);
}

size_t vocabulary_first_letter(struct span text)
{
    if ((unsigned char)span_peek(text, 0) < 0x80)
        return is_alpha(span_peek(text, 0));
    uint32_t code_point;
    size_t size = text_decode(text.at, span_len(text), &code_point);
    return size > 0 && is_foreign_letter(code_point) ? size : 0;
}

size_t vocabulary_last_letter(struct span text)
{
    for (size_t size = 1; size <= MIN(span_len(text), 3); size++) {
        if ((text.end[-(ptrdiff_t)size] & 0xc0) != 0x80)
            return vocabulary_first_letter((struct span){ text.end - size, text.end }) == size
                       ? size
                       : 0;
    }
    return 0;
}

bool vocabulary_take_part(struct span *text, struct span *part)
{
    while (text->at < text->end && !is_digit(*text->at) && !vocabulary_first_letter(*text))
        text->at++;
    part->at = text->at;
    if (span_skip(text, is_digit) == 0) {
        for (size_t size; (size = vocabulary_first_letter(*text)) > 0;)
            text->at += size;
    }
    part->end = text->at;
    return span_len(*part) > 0;
}

static bool has_part(struct span text, struct span wanted)
{
    for (struct span part; vocabulary_take_part(&text, &part);) {
        if (span_equals_any_case(part, wanted))
            return true;
    }
    return false;
}

bool vocabulary_are_in(struct span name, struct span text)
{
    for (struct span part; vocabulary_take_part(&name, &part);) {
        if (!has_part(text, part))
            return false;
    }
    return true;
}
