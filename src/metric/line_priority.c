#include "metric/line_priority.h"

#include <math.h>
#include <string.h>

#include "metric/parse/vocabulary.h"

/* Lines that are this many times as frequent as others are taken to be printed for each batch. */
#define BATCH_FREQUENCY_RATIO 3

/* Two printings of one number differ by no more than this share of it. */
#define PRINT_TOLERANCE 1e-3

enum level {
    LEVEL_PROSE = 10,
    LEVEL_AUXILIARY = 15,
    LEVEL_BATCH = 20,
    LEVEL_RUNNING_MEAN = 30,
    LEVEL_TRAINING = 40,
    LEVEL_EVALUATION_BATCH = 50,
    LEVEL_SINGLE_TEST = 60, /* one test figure, when the run needs a curve */
    LEVEL_PLAIN = 70,
    LEVEL_EVALUATION_RUNNING_MEAN = 80,
    LEVEL_AFTER_EVALUATION = 90,
    LEVEL_TEST = 100,
    LEVEL_VALIDATION = 110,
    LEVEL_MEAN_OF_FOLDS = 120,
};

enum source {
    SOURCE_FILE_FOR_RUNGS,
    SOURCE_PROVISIONAL_OUTPUT,
    SOURCE_PROVISIONAL_FILE,
    SOURCE_OUTPUT,
    SOURCE_FILE,
    SOURCE_LOGGER,
};

/* A script may evaluate several times in an epoch, so repetition alone does not show that an
 * evaluation's lines are those of batches. */
static bool is_per_batch(const struct line_candidate *candidate)
{
    const struct line_field *field = candidate->field;
    bool counts_batches = (candidate->counters & WORD_BATCH) && !candidate->kind->has_parameter;
    if ((field->form & VALUE_RUNNING_MEAN) || (field->roles & WORD_BATCH) || candidate->is_averaged)
        return true;
    if (candidate->is_inside_pass && !(field->roles & WORD_TEST) && !counts_batches &&
        !candidate->has_epochs && !candidate->has_passes)
        return false; /* In "step 100/300 val loss", the pass is the whole training. */
    if (field->roles & WORD_EVALUATION)
        return candidate->is_consecutive && candidate->is_inside_pass;
    return counts_batches || candidate->is_inside_pass ||
           (candidate->repeats_in_epoch && candidate->count > 1);
}

static bool has_folds(const struct candidates *all)
{
    for (size_t i = 0; i < all->len; i++) {
        if (all->items[i].is_per_fold || all->items[i].counters_restart)
            return true;
    }
    return false;
}

static bool is_prose(const struct line_candidate *candidate)
{
    const struct line_field *field = candidate->field;
    return (field->form & VALUE_LOOSE) && field->is_in_prose && field->is_qualified &&
           !candidate->has_fraction;
}

bool candidate_is_report(const struct line_candidate *candidate)
{
    return candidate->count > (is_prose(candidate) && !candidate->counters);
}

static enum level find_level(const struct candidates *all, const struct line_candidate *candidate,
                             const struct metric_query *query)
{
    unsigned roles = candidate->field->roles | candidate->averaged_split;
    bool is_running_mean = candidate->field->form & VALUE_RUNNING_MEAN;
    bool has_epoch_or_step = candidate->counters & (WORD_EPOCH | WORD_STEP);
    if (is_prose(candidate) && !candidate->counters)
        return LEVEL_PROSE;
    if (roles & WORD_AUXILIARY)
        return LEVEL_AUXILIARY;
    if (is_per_batch(candidate) && (roles & WORD_EVALUATION))
        return is_running_mean ? LEVEL_EVALUATION_RUNNING_MEAN : LEVEL_EVALUATION_BATCH;
    if (is_per_batch(candidate))
        return is_running_mean ? LEVEL_RUNNING_MEAN : LEVEL_BATCH;
    if (roles & WORD_TRAIN)
        return LEVEL_TRAINING;
    if ((roles & WORD_MEAN) && !(roles & WORD_TEST) && candidate->count == 1 && has_folds(all))
        return LEVEL_MEAN_OF_FOLDS;
    if (roles & WORD_VALIDATION)
        return LEVEL_VALIDATION;
    if (roles & WORD_TEST)
        return !candidate->averaged_split && query->wants_curve && candidate->count == 1 &&
                       !has_epoch_or_step
                   ? LEVEL_SINGLE_TEST
                   : LEVEL_TEST;
    return candidate->follows_pass && !has_epoch_or_step ? LEVEL_AFTER_EVALUATION : LEVEL_PLAIN;
}

bool line_priority_is_provisional(const struct line_candidate *candidate,
                                  struct line_priority priority)
{
    return priority.level <= LEVEL_EVALUATION_BATCH || candidate->is_per_fold;
}

static bool is_close(double a, double b)
{
    return a == b || fabs(a - b) <= PRINT_TOLERANCE * fmax(fabs(a), fabs(b));
}

/* True if the printed lines say that they are an evaluation's and the file does not, if they have
 * one figure for each epoch and the file has many, or if the file has only a part of them. */
static bool is_more_informative(const struct line_candidate *printed,
                                const struct line_candidate *file)
{
    bool is_a_part = file->counters ? !candidates_agree(printed, file)
                                    : file->count == 1 && candidate_repeats_curve(file, printed);
    if ((printed->field->roles & WORD_EVALUATION) && !(file->field->roles & WORD_EVALUATION) &&
        file->count > 1)
        return !candidates_agree(printed, file);
    if ((file->field->roles & WORD_EVALUATION) && !(printed->field->roles & WORD_EVALUATION))
        return false;
    if (printed->count > file->count)
        return is_a_part;
    return printed->has_epochs && !file->has_epochs && printed->count > 1 &&
           file->count >= BATCH_FREQUENCY_RATIO * printed->count;
}

/* A file's rows may describe samples or classes if they have no counter, and folds if their
 * counters restart. */
static bool is_unreliable_file(const struct candidates *all, const struct line_candidate *file,
                               const struct metric_query *query)
{
    bool counts = file->counters || file->has_step;
    if ((file->count > 1 && !counts) || file->counters_restart)
        return true;
    for (const struct line_candidate *other = all->items; other < all->items + all->len; other++) {
        if (other != file && !counts && candidates_are_related(file, other) &&
            file->kind->has_unknown_words)
            return true;
        if (other->kind->origin == FROM_OUTPUT &&
            find_level(all, other, query) > LEVEL_EVALUATION_BATCH &&
            is_more_informative(other, file))
            return true;
    }
    return false;
}

static bool has_printed_curve(const struct candidates *all)
{
    for (size_t i = 0; i < all->len; i++) {
        if (all->items[i].kind->origin == FROM_OUTPUT && all->items[i].count > 1)
            return true;
    }
    return false;
}

static enum source find_source(const struct candidates *all, const struct line_candidate *candidate,
                               const struct metric_query *query, bool is_provisional)
{
    if (candidate->kind->origin == FROM_LOGGER || candidate->kind->origin == FROM_NAMED_FILE)
        return SOURCE_LOGGER;
    if (candidate->kind->origin != FROM_FOUND_FILE)
        return is_provisional ? SOURCE_PROVISIONAL_OUTPUT : SOURCE_OUTPUT;
    if (query->is_for_rungs && (!candidate->has_step || has_printed_curve(all)))
        return SOURCE_FILE_FOR_RUNGS;
    return is_provisional || is_unreliable_file(all, candidate, query) ? SOURCE_PROVISIONAL_FILE
                                                                       : SOURCE_FILE;
}

struct line_priority line_priority_of(const struct candidates *all, size_t index,
                                      const struct metric_query *query)
{
    const struct line_candidate *candidate = &all->items[index];
    unsigned roles = candidate->field->roles;
    struct line_priority priority = { .level = (int)find_level(all, candidate, query) };
    priority.rank = priority.level - (roles & WORD_BEST ? 2 : 0) -
                    (candidate->is_per_fold ? 4 : 0) -
                    (priority.level != LEVEL_TEST && (roles & WORD_TEST) ? 1 : 0);
    bool is_provisional = priority.level <= LEVEL_EVALUATION_BATCH ||
                          (candidate->is_per_fold && candidate->kind->origin == FROM_FOUND_FILE);
    priority.source = (int)find_source(all, candidate, query, is_provisional);
    return priority;
}

int line_priority_compare(struct line_priority a, struct line_priority b)
{
    return a.source != b.source ? a.source - b.source : a.rank - b.rank;
}

/* An unlabelled loss is by custom the one that is trained on, and so is any unlabelled figure that
 * shares its line with an evaluation's, or with a count of batches as in Keras. */
static bool is_implicitly_training(const struct line_candidate *candidate)
{
    for (size_t i = 0; i < candidate->kind->field_count; i++) {
        const struct line_field *field = &candidate->kind->fields[i];
        if ((field->roles & WORD_EVALUATION) || (field->form & VALUE_POSITION))
            return true;
    }
    return strcasestr(candidate->field->name, "loss") != NULL;
}

bool line_priority_may_be_validation(const struct candidates *all, size_t curve, size_t test,
                                     const struct metric_query *query)
{
    const struct line_candidate *unlabelled = &all->items[curve];
    struct line_priority low = line_priority_of(all, curve, query);
    struct line_priority high = line_priority_of(all, test, query);
    bool is_curve = unlabelled->count > 1 || (unlabelled->counters & WORD_EPOCH);
    bool is_single = all->items[test].count == 1 &&
                     (unlabelled->count > 1 || !(all->items[test].counters & WORD_EPOCH));
    return high.level == LEVEL_TEST && is_single && low.source == high.source &&
           (low.level == LEVEL_PLAIN || low.level == LEVEL_AFTER_EVALUATION) && is_curve &&
           !is_implicitly_training(unlabelled);
}

bool candidates_agree(const struct line_candidate *a, const struct line_candidate *b)
{
    return is_close(a->min, b->min) && is_close(a->max, b->max);
}

/* True if `one` stands among the trial's parameters, before anything else has been reported. */
static bool is_like_an_echo(const struct line_candidate *one, const struct line_candidate *other)
{
    bool is_bare = one->kind->field_count == 1 && !*one->kind->words && one->is_near_parameter;
    return one->is_before_loop && !one->counters && one->first_row < other->first_row &&
           one->last_row <= one->first_row * one->count && one->count <= other->count &&
           (one->kind->has_parameter ? !other->kind->has_parameter || other->counters : is_bare) &&
           one->min == one->max;
}

static int first_nonzero(const int *orders, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (orders[i])
            return orders[i];
    }
    return 0;
}

static int prefer(bool a, bool b)
{
    return (int)a - (int)b;
}

bool candidate_repeats_curve(const struct line_candidate *single,
                             const struct line_candidate *curve)
{
    return is_close(single->last, curve->last) || is_close(single->last, curve->min) ||
           is_close(single->last, curve->max);
}

/* Orders a figure that is printed once against a curve. One that is labelled as final wins, unless
 * it only repeats a point of the curve. One with unknown words could be anything, and ties. */
static int compare_single(const struct line_candidate *single, const struct line_candidate *curve,
                          const struct metric_query *query)
{
    const struct line_kind *kind = single->kind;
    if (curve->kind->is_overflow)
        return single->field->roles & WORD_MEAN ? 1 : 0;
    if (kind->origin != FROM_OUTPUT || single->last_row < curve->last_row || query->wants_curve ||
        kind->has_index)
        return -1;
    if ((single->field->roles & WORD_MEAN) && !curve->has_epochs)
        return 1;
    if (candidate_repeats_curve(single, curve))
        return -1;
    return (single->field->roles & (WORD_FINAL | WORD_MEAN)) || !kind->has_unknown_words;
}

static int compare_frequency(const struct line_candidate *a, const struct line_candidate *b,
                             const struct metric_query *query)
{
    bool has_epoch = a->counters & WORD_EPOCH;
    if (a->count == 1 && (b->count > 1 || (!has_epoch && (b->counters & WORD_EPOCH))))
        return compare_single(a, b, query);
    if (b->count == 1 && (a->count > 1 || (has_epoch && !(b->counters & WORD_EPOCH))))
        return -compare_single(b, a, query);
    bool take_turns = a->first_row < b->last_row && b->first_row < a->last_row;
    bool is_a_rarer = b->count >= BATCH_FREQUENCY_RATIO * a->count;
    bool is_b_rarer = a->count >= BATCH_FREQUENCY_RATIO * b->count;
    const int orders[] = {
        a->count == 1 ? prefer(a->field->roles & WORD_FINAL, b->field->roles & WORD_FINAL) : 0,
        prefer(a->has_step, b->has_step),
        prefer(has_epoch, b->counters & WORD_EPOCH),
        has_epoch ? prefer(!(a->counters & WORD_STEP), !(b->counters & WORD_STEP)) : 0,
        take_turns ? prefer(is_a_rarer, is_b_rarer) : 0,
    };
    return first_nonzero(orders, ARRAY_LEN(orders));
}

/* Evaluation follows training, on less data. */
static bool is_the_shorter_second_pass(const struct line_candidate *a,
                                       const struct line_candidate *b)
{
    return a->kind->hash == b->kind->hash && a->kind->pass > b->kind->pass &&
           a->kind->total < b->kind->total;
}

/* A table's row for all classes has a label such as "all", or none. */
static bool is_overall_row(const struct line_candidate *row)
{
    return (row->field->roles & WORD_MEAN) || !row->kind->has_unknown_words;
}

static bool is_from_nonzero_rank(const struct line_candidate *candidate)
{
    struct span rest = span_of(candidate->kind->words);
    for (struct span part; vocabulary_take_part(&rest, &part);) {
        if (span_equals_any_case(part, span_of("rank")))
            return vocabulary_take_part(&rest, &part) && is_digit(*part.at) && *part.at != '0';
    }
    return false;
}

int line_priority_break_tie(const struct line_candidate *a, const struct line_candidate *b,
                            const struct metric_query *query)
{
    bool is_table = a->field->form & b->field->form & VALUE_CELL;
    bool are_alike = (a->count == 1) == (b->count == 1);
    const int orders[] = {
        prefer(is_like_an_echo(b, a), is_like_an_echo(a, b)),
        prefer(a->match == METRIC_MATCH_AS_WRITTEN, b->match == METRIC_MATCH_AS_WRITTEN),
        prefer(is_the_shorter_second_pass(a, b), is_the_shorter_second_pass(b, a)),
        is_table ? prefer(is_overall_row(a), is_overall_row(b)) : 0,
        prefer(is_from_nonzero_rank(b), is_from_nonzero_rank(a)),
        compare_frequency(a, b, query),
        prefer(a->field->roles & WORD_MEAN, b->field->roles & WORD_MEAN),
        are_alike ? prefer(!a->field->is_qualified, !b->field->is_qualified) : 0,
        are_alike && a->counters ? prefer(!a->kind->has_unknown_words, !b->kind->has_unknown_words)
                                 : 0,
    };
    return first_nonzero(orders, ARRAY_LEN(orders));
}
