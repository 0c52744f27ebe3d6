/* The vocabulary of words that say what a number measures, and the splitting of names into words.
 */
#pragma once

#include <stdint.h>

#include "base/span.h"

/* A word may have several roles. The numbers are stored, so only append to this list. */
enum word_role {
    WORD_TRAIN = 1 << 0,
    WORD_VALIDATION = 1 << 1,
    WORD_TEST = 1 << 2,
    WORD_EPOCH = 1 << 3,
    WORD_STEP = 1 << 4,
    WORD_FOLD = 1 << 5,
    WORD_BATCH = 1 << 6,
    WORD_MEAN = 1 << 7,
    WORD_BEST = 1 << 8,
    WORD_FINAL = 1 << 9,
    WORD_AUXILIARY = 1 << 10,   /* the figure is not the trained model's: "baseline", "std" */
    WORD_REMARK = 1 << 11,      /* starts text that only some lines of a kind have: "saved" */
    WORD_NOISE = 1 << 12,       /* a date, a unit of time or a log level */
    WORD_ARGUMENTS = 1 << 13,   /* starts an echo of the script's settings */
    WORD_PREPOSITION = 1 << 14, /* follows the name in "accuracy on the test set" */
    WORD_FILLER = 1 << 15,      /* stands for the separator in "loss is 0.3" */
    WORD_INDEX = 1 << 16,       /* its number is part of a name: "top 5" */
    WORD_REPEAT = 1 << 17,      /* counts folds, but only on the metric's own line: "seed" */
};

#define WORD_EVALUATION (WORD_VALIDATION | WORD_TEST)
#define WORD_SPLIT (WORD_TRAIN | WORD_EVALUATION)
#define WORD_COUNTER (WORD_EPOCH | WORD_STEP | WORD_FOLD | WORD_BATCH)

/* Returns the roles of one word, ignoring case, or 0 if it is not in the vocabulary. */
unsigned vocabulary_role(struct span word);

/* Returns the roles of all the parts of a name such as best_val_loss. */
unsigned vocabulary_roles(struct span name);

/* Returns the WORD_SPLIT bit of the last word in the text that has one, or 0. */
unsigned vocabulary_last_split(struct span text);

/* Returns the WORD_COUNTER bit for what a value with this name counts, or 0. */
unsigned vocabulary_counter(struct span name);

/* Return the size in bytes of the letter, in any alphabet, that starts or ends `text`, or 0. */
size_t vocabulary_first_letter(struct span text);
size_t vocabulary_last_letter(struct span text);

/* Consumes `text` up to the end of the next run of letters or of digits, and sets `part` to that
 * run. Returns false if there is none. */
bool vocabulary_take_part(struct span *text, struct span *part);

/* True if each part of `name` is a part of `text`, ignoring case. */
bool vocabulary_are_in(struct span name, struct span text);
