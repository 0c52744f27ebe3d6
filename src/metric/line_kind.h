/* A kind of line is a line's text with its numbers and the trial's parameter values masked. It
 * describes what each number measures, as far as a single line shows that. */
#pragma once

#include "base/strlist.h"
#include "metric/parse/reader.h"
#include "wire/binary_codec.h"

/* Where a line was read. The numbers are stored, so only append to this list. */
enum metric_origin {
    FROM_OUTPUT,
    FROM_FOUND_FILE,
    FROM_LOGGER,     /* wandb.log or drover.report */
    FROM_NAMED_FILE, /* `metric.file` */
    FROM_FORMAT_1,   /* imported from a store of format 1, which did not keep the lines */
};
#define METRIC_ORIGIN_COUNT (FROM_FORMAT_1 + 1)

/* Fields that drover's Python modules add to a row. They are not metrics. */
#define FIELD_WANDB_STEP "_step"
#define FIELD_WANDB_RUN "_run" /* numbers the W&B runs of folds from 1; 0 is their summary */
#define FIELD_REPORT "_report" /* marks a line that drover.report printed */

/* Stands in a shape for a word that differs between tasks. */
#define LINE_KIND_WILDCARD '*'

/* The words that differ between tasks, and that a kind therefore masks. */
struct trial_words {
    struct strlist names;  /* of the task's parameters */
    struct strlist values; /* the words of their values and of the task's items */
};

/* Adds the words of one parameter value or item. */
void trial_words_add_value(struct trial_words *words, const char *text);
void trial_words_free(struct trial_words *words);

/* One number on a kind of line. */
struct line_field {
    char *name;
    char *label;       /* the words just before the name */
    char *head;        /* see struct metric_value */
    unsigned form;     /* enum value_form bits */
    unsigned roles;    /* enum word_role bits, with at most one of WORD_SPLIT */
    unsigned counter;  /* the WORD_COUNTER bit for what it counts, or 0 */
    bool is_echo;      /* it is part of an echo of the script's arguments */
    bool is_in_prose;  /* a word follows it, as in "computing the loss 10 times" */
    bool is_qualified; /* its label has a word with no known role, as in "teacher accuracy" */
};

/* Owns its strings and fields. */
struct line_kind {
    uint64_t hash;
    uint64_t outline; /* the hash with every word masked that has no role */
    bool is_overflow; /* it collects all further lines of an outline that has too many kinds */
    enum metric_origin origin;
    char *file;   /* a found file's path, with * for the parts that differ between trials */
    char *shape;  /* the masked text, without a trailing remark such as "saving model" */
    char *words;  /* the words of the line and its heading that do not name a value */
    char *sample; /* the first such line, shortened and printable */
    bool has_unknown_words;
    bool has_index; /* as in "class 3" */
    bool has_parameter;
    int64_t pass; /* 1 if an earlier kind differs from this one only in `total` */
    double total; /* the length of the pass over the data in which it is printed, or 0 */
    struct line_field *fields;
    size_t field_count;
};

/* A line, with the context that its kind depends on. */
struct sourced_line {
    const struct metric_line *line;
    enum metric_origin origin;
    const struct trial_words *trial;
    const char *metric; /* the name that a shortened sample must still show, or NULL */
};

/* Returns a hash that is equal for lines of one kind. With `is_overflow` it is their outline. */
uint64_t line_kind_hash(const struct sourced_line *sourced, bool is_overflow);

/* Returns the length of the pass in which the line is printed, as the 78 of [10/78], or 0. */
double line_kind_pass_length(const struct metric_line *line);

/* Initialises `kind` from its first line. */
void line_kind_init(struct line_kind *kind, const struct sourced_line *sourced, int64_t pass,
                    bool is_overflow);

/* Returns the index of the field with this name, or -1. */
int line_kind_find_field(const struct line_kind *kind, const char *name);

/* Returns the WORD_COUNTER bits of all its fields. */
unsigned line_kind_counters(const struct line_kind *kind);

/* Encodes a kind, or decodes into a zeroed one, which must be freed even if decoding fails. */
void line_kind_code(struct codec *codec, struct line_kind *kind);

void line_kind_free(struct line_kind *kind);
