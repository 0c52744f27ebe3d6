/* A kind of line: its text, with numbers and the trial's own values masked. It says what each of
 * its numbers measures, as far as one line can. */
#pragma once

#include "base/strlist.h"
#include "metric/parse/reader.h"
#include "wire/codec.h"

/* These are stored, so add and never renumber. */
enum metric_origin {
    FROM_OUTPUT,
    FROM_FOUND_FILE,
    FROM_LOGGER,     /* wandb.log or drover.report */
    FROM_NAMED_FILE, /* `metric.file` */
    FROM_FORMAT_1,   /* the reports that a store of that format held, of whatever lines */
};
#define METRIC_ORIGIN_COUNT (FROM_FORMAT_1 + 1)

/* Fields that drover's own Python adds to a row. They are no metrics. */
#define FIELD_WANDB_STEP "_step"
#define FIELD_WANDB_RUN "_run" /* from 1, with a run for each fold; 0 for their total */
#define FIELD_REPORT "_report" /* marks a line that drover.report printed */

/* In a shape, for a word that differs from one task to the next. */
#define KIND_OWN_WORD '*'

/* What differs from one task to the next. */
struct trial_words {
    struct strlist names;  /* of its parameters */
    struct strlist values; /* the words of their values, and of its items */
};

void trial_words_add_value(struct trial_words *words, const char *text);
void trial_words_free(struct trial_words *words);

struct line_field {
    char *name;
    char *label; /* the words just before the name */
    char *head;  /* see struct metric_value */
    unsigned form;
    unsigned roles;    /* of the words that apply to it, with at most one of WORD_SPLIT */
    unsigned counter;  /* what it counts, as one of WORD_COUNTER; or 0 */
    bool is_echo;      /* of the script's arguments */
    bool is_in_prose;  /* a word follows it, as in "computing the loss 10 times" */
    bool is_qualified; /* its label has a word of no known role, as in "teacher accuracy" */
};

struct line_kind {
    uint64_t hash;
    uint64_t outline; /* the hash with every word masked that has no role */
    bool
        is_mixed; /* it stands for all further lines of its outline, which has had too many kinds */
    enum metric_origin origin;
    char *file;   /* a found file's path, with * for the parts that differ between trials */
    char *shape;  /* the masked text, without a remark at its end */
    char *words;  /* those that name no value, with its heading's */
    char *sample; /* its first line, or a part of that; printable */
    bool has_unknown_words;
    bool has_index; /* as in "class 3" */
    bool has_parameter;
    int64_t pass; /* 1 if an earlier kind differs from it only in its `total` */
    double total; /* of the pass that it is printed in; or 0 */
    struct line_field *fields;
    size_t field_count;
};

/* A line, and where it was read. */
struct sourced_line {
    const struct metric_line *line;
    enum metric_origin origin;
    const struct trial_words *trial;
    const char *metric; /* the name that a sample should show; or NULL */
};

/* Equal for lines of one kind. */
uint64_t kind_hash(const struct sourced_line *sourced, bool is_mixed);

double kind_total(const struct metric_line *line);

void kind_init(struct line_kind *kind, const struct sourced_line *sourced, int64_t pass,
               bool is_mixed);

/* The index of the field of that name, or -1. */
int kind_find_field(const struct line_kind *kind, const char *name);

/* Decodes into a zeroed kind, which must be freed whatever the result. */
void kind_code(struct codec *codec, struct line_kind *kind);

void kind_free(struct line_kind *kind);
