#include "metric/line_candidates.h"

#include <math.h>

#include "base/text.h"
#include "metric/parse/vocabulary.h"

/* A script that prints one setting on each line makes a block of about this many kinds. */
#define NEAR_KINDS 40

#define MIN_DISTINCT_ENDINGS 3

/* A printed mean is within this share of the mean of its printed parts. */
#define MEAN_TOLERANCE 0.01

bool candidates_are_related(const struct line_candidate *a, const struct line_candidate *b)
{
    unsigned distinguishing = WORD_SPLIT | WORD_BATCH | WORD_AUXILIARY;
    return a->kind->origin == b->kind->origin && text_equal(a->kind->file, b->kind->file) &&
           text_equal(a->field->name, b->field->name) &&
           (a->field->roles & distinguishing) == (b->field->roles & distinguishing) &&
           (a->kind->origin != FROM_OUTPUT || a->counters == b->counters ||
            (a->counters & b->counters & WORD_EPOCH));
}

/* The length of the shape up to its last value. */
static size_t length_of_values(const struct line_candidate *candidate)
{
    const char *shape = candidate->kind->shape;
    const char *last = strrchr(shape, '#');
    return last ? (size_t)(last + 1 - shape) : 0;
}

static bool differ_only_at_the_end(const struct line_candidate *a, const struct line_candidate *b)
{
    size_t len = length_of_values(a);
    return a->kind != b->kind && len > 0 && len == length_of_values(b) &&
           memcmp(a->kind->shape, b->kind->shape, len) == 0;
}

/* Trailing words are a remark if only some lines have them, or if they differ every time. They
 * are not one in "acc=1 (teacher)" and "acc=2 (student)". */
static bool differ_by_a_remark(const struct candidates *all, const struct line_candidate *a,
                               const struct line_candidate *b)
{
    if (!differ_only_at_the_end(a, b))
        return false;
    size_t len = length_of_values(a);
    if (!a->kind->shape[len] || !b->kind->shape[len])
        return a->count != b->count && !(a->counters & (WORD_EPOCH | WORD_STEP));
    size_t singles = 0;
    for (size_t i = 0; i < all->len; i++) {
        const struct line_candidate *other = &all->items[i];
        singles += other->count == 1 && (other == a || differ_only_at_the_end(a, other));
    }
    return singles >= MIN_DISTINCT_ENDINGS;
}

bool candidates_form_one_curve(const struct candidates *all, size_t a, size_t b)
{
    const struct line_candidate *first = &all->items[a];
    const struct line_candidate *second = &all->items[b];
    return a == b || (candidates_are_related(first, second) &&
                      (!(first->overlaps >> b & 1) || differ_by_a_remark(all, first, second)));
}

static bool is_eligible(const struct line_kind *kind, const struct line_field *field,
                        const struct metric_query *query)
{
    if (query->in_named_file && kind->origin != FROM_NAMED_FILE)
        return false;
    return !query->by_pattern ||
           ((field->form & VALUE_PATTERN) && text_equal(field->name, query->name));
}

static bool is_near_parameter(const struct journal *journal, size_t kind)
{
    for (size_t i = kind - MIN(kind, NEAR_KINDS); i < MIN(kind + NEAR_KINDS, journal->kind_count);
         i++) {
        if (journal->kinds[i].kind.has_parameter && journal->kinds[i].count == 1)
            return true;
    }
    return false;
}

/* The text around a name does not matter with `metric.pattern` or `metric.file`, where the user has
 * chosen the lines, or for the logger, since W&B draws one chart for each name. */
static bool has_same_shape(const struct line_candidate *a, const struct line_candidate *b)
{
    if (a->field->form & b->field->form & VALUE_PATTERN)
        return true;
    if (a->kind->origin == FROM_LOGGER && b->kind->origin == FROM_LOGGER)
        return text_equal(a->field->name, b->field->name);
    if (a->kind->origin == FROM_NAMED_FILE && b->kind->origin == FROM_NAMED_FILE)
        return text_equal(a->field->name, b->field->name) &&
               (a->field->roles & WORD_SPLIT) == (b->field->roles & WORD_SPLIT);
    bool is_printed = a->kind->origin == FROM_OUTPUT;
    return a->kind->origin == b->kind->origin && text_equal(a->kind->file, b->kind->file) &&
           text_equal(a->kind->shape, b->kind->shape) &&
           text_equal(a->field->name, b->field->name) &&
           (!is_printed ||
            ((a->field->roles == b->field->roles) &&
             (a->kind != b->kind ? a->field - a->kind->fields == b->field - b->kind->fields
                                 : text_equal(a->field->label, b->field->label))));
}

/* Returns the index of the candidate with this shape. Once the list is full, a new shape joins a
 * related candidate, or gets CANDIDATES_MAX if there is none. */
static size_t find_or_add(struct candidates *all, const struct line_candidate *new)
{
    for (size_t i = 0; i < all->len; i++) {
        if (has_same_shape(&all->items[i], new))
            return i;
    }
    if (all->len < CANDIDATES_MAX) {
        all->items[all->len] = *new;
        return all->len++;
    }
    size_t related = 0;
    while (related < all->len && !candidates_are_related(&all->items[related], new))
        related++;
    return related;
}

static void add_fields_of_kind(const struct journal *journal, size_t index,
                               const struct metric_query *query, struct candidates *all)
{
    const struct line_kind *kind = &journal->kinds[index].kind;
    for (size_t i = 0; i < kind->field_count; i++) {
        const struct line_field *field = &kind->fields[i];
        enum metric_match match = name_match_field(kind, field, query->name);
        if (match == METRIC_MATCH_NONE || !is_eligible(kind, field, query))
            continue;
        struct line_candidate new = {
            kind,
            field,
            match,
            .counters = line_kind_counters(kind),
            .has_step = journal->kinds[index].step_field >= 0,
            .min = INFINITY,
            .max = -INFINITY,
            .is_near_parameter = is_near_parameter(journal, index),
        };
        struct candidate_field member = { index, i, find_or_add(all, &new) };
        struct candidate_field *last =
            all->member_count ? &all->members[all->member_count - 1] : NULL;
        if (last && last->kind == index && last->candidate == member.candidate)
            last->field = i; /* A later value on a line replaces an earlier one. */
        else if (member.candidate < CANDIDATES_MAX)
            PUSH(all->members, all->member_count, member);
    }
}

struct statistics {
    struct candidates *all;
    struct script_progress progress[CANDIDATES_MAX]; /* at each candidate's last row */
    double positions[CANDIDATES_MAX];
    uint64_t in_attempt; /* a bit for each candidate with a row in this attempt */
    size_t previous;     /* the candidate of the last row */
};

static void track_overlaps(struct statistics *statistics, size_t index,
                           const struct script_progress *progress)
{
    struct candidates *all = statistics->all;
    for (size_t i = 0; i < all->len; i++) {
        if (i != index && (statistics->in_attempt >> i & 1) &&
            script_progress_compare(progress, &statistics->progress[i]) <= 0) {
            all->items[i].overlaps |= 1ULL << index;
            all->items[index].overlaps |= 1ULL << i;
        }
    }
}

static void add_row(struct statistics *statistics, size_t index, const struct journal_row *row,
                    double value, double position)
{
    struct line_candidate *candidate = &statistics->all->items[index];
    const struct line_candidate *previous = &statistics->all->items[statistics->previous];
    const struct script_progress *before = &statistics->progress[index];
    if (candidate->count == 0) {
        candidate->first_row = row->number;
        candidate->is_before_loop = !script_progress_is_known(&row->progress);
        candidate->follows_pass = previous->count > 0 && previous->is_inside_pass &&
                                  (previous->field->roles & WORD_EVALUATION);
    } else {
        candidate->is_per_fold |= script_progress_changes_fold(before, &row->progress);
    }
    /* Each process of a distributed job may print the same value. */
    bool is_a_copy = value == candidate->last;
    if (statistics->in_attempt >> index & 1) {
        bool is_same_fold = !islessgreater(row->progress.fold, before->fold);
        candidate->repeats_in_epoch |=
            is_same_fold && !is_a_copy && row->progress.epoch == before->epoch;
        candidate->repeats_in_epoch |= is_same_fold && !is_a_copy && isnan(before->epoch) &&
                                       (candidate->counters & WORD_STEP) &&
                                       row->progress.step == before->step;
        candidate->has_passes |= position < statistics->positions[index];
        candidate->counters_restart |=
            is_same_fold && script_progress_compare(&row->progress, before) < 0;
        candidate->is_consecutive |=
            statistics->previous == index && position > statistics->positions[index];
    }
    track_overlaps(statistics, index, &row->progress);
    candidate->count += 1 + row->dropped;
    candidate->last_row = row->number;
    candidate->min = fmin(candidate->min, value);
    candidate->max = fmax(candidate->max, value);
    candidate->last = value;
    candidate->sum += value * (double)(1 + row->dropped);
    candidate->has_fraction |= value != rint(value);
    candidate->has_epochs |= !isnan(row->progress.epoch);
    candidate->is_inside_pass |= position + 1 < candidate->kind->total;
    statistics->progress[index] = row->progress;
    statistics->positions[index] = position;
    statistics->in_attempt |= 1ULL << index;
    statistics->previous = index;
}

void candidates_list(const struct journal *journal, const struct metric_query *query,
                     struct candidates *out)
{
    out->len = out->member_count = 0;
    out->members = NULL;
    for (size_t i = 0; i < journal->kind_count; i++) {
        if (journal->kinds[i].kind.origin != FROM_FORMAT_1)
            add_fields_of_kind(journal, i, query, out);
    }
}

static bool is_the_mean_of(const struct line_candidate *mean, const struct line_candidate *parts)
{
    double own = mean->sum / (double)mean->count;
    bool is_the_same_split = !(mean->field->roles & WORD_SPLIT) ||
                             (mean->field->roles & parts->field->roles & WORD_SPLIT);
    bool is_a_curve = parts->has_epochs && !parts->repeats_in_epoch;
    return (mean->field->roles & WORD_MEAN) && is_the_same_split && !is_a_curve &&
           parts->count >= 2 * mean->count && parts->first_row < mean->first_row &&
           fabs(parts->sum / (double)parts->count - own) <= MEAN_TOLERANCE * fabs(own);
}

static void find_means(struct candidates *all)
{
    for (struct line_candidate *mean = all->items; mean < all->items + all->len; mean++) {
        for (struct line_candidate *parts = all->items; parts < all->items + all->len; parts++) {
            if (mean->count > 0 && is_the_mean_of(mean, parts)) {
                parts->is_averaged = true;
                mean->averaged_split |= parts->field->roles & WORD_SPLIT;
            }
        }
    }
}

void candidates_add_statistics(const struct journal *journal, struct candidates *out)
{
    AUTO_FREE size_t *first_member = xcalloc(journal->kind_count + 1, sizeof(size_t));
    for (size_t i = 0, member = 0; i < journal->kind_count; i++) {
        while (member < out->member_count && out->members[member].kind == i)
            member++;
        first_member[i + 1] = member;
    }
    struct statistics statistics;
    statistics.all = out;
    statistics.in_attempt = statistics.previous = 0;
    struct journal_cursor cursor = { 0 };
    for (struct journal_entry entry; out->members && journal_next(journal, &cursor, &entry);) {
        if (entry.type != ENTRY_ROW) {
            statistics.in_attempt = entry.type == ENTRY_SAVE ? statistics.in_attempt : 0;
            continue;
        }
        const struct journal_row *row = &entry.row;
        for (size_t i = first_member[row->kind]; i < first_member[row->kind + 1]; i++)
            add_row(&statistics, out->members[i].candidate, row, row->values[out->members[i].field],
                    journal_value_of_form(journal, row, VALUE_POSITION));
    }
    find_means(out);
}

void candidates_free(struct candidates *candidates)
{
    free(candidates->members);
}
