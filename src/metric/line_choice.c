#include "metric/line_choice.h"

#include "base/text.h"
#include "metric/number_codec.h"
#include "metric/parse/vocabulary.h"

#define MAX_AMBIGUOUS_LINES 8
#define NONE CANDIDATES_MAX

/* A set of candidates is a bit mask of their indexes. */
static bool set_has(uint64_t set, size_t index)
{
    return set >> index & 1;
}

static void add_description(const struct line_candidate *candidate, struct buf *out)
{
    const struct line_kind *kind = candidate->kind;
    buf_addf(out, "%s%s%s", kind->file, *kind->file && *kind->shape ? " " : "", kind->shape);
}

/* Returns the candidates that `metric.line` selects: by their whole text, or else by the words just
 * before the name, or else by any of their words. */
static uint64_t select_by_line(const struct candidates *all, const char *line)
{
    uint64_t sets[3] = { 0 };
    for (size_t i = 0; i < all->len; i++) {
        const struct line_candidate *candidate = &all->items[i];
        AUTO(buf_free) struct buf text = { 0 };
        AUTO_FREE char *labelled_name =
            xasprintf("%s %s", candidate->field->label, candidate->field->name);
        add_description(candidate, &text);
        sets[0] |= (uint64_t)text_equal(buf_str(&text), line) << i;
        sets[1] |= (uint64_t)vocabulary_are_in(span_of(line), span_of(labelled_name)) << i;
        buf_addf(&text, " %s", candidate->kind->words);
        sets[2] |= (uint64_t)vocabulary_are_in(span_of(line), span_of_buf(&text)) << i;
    }
    return sets[0] ? sets[0] : sets[1] ? sets[1] : sets[2];
}

static uint64_t find_allowed(const struct candidates *all, const struct metric_query *query)
{
    uint64_t allowed = query->line ? select_by_line(all, query->line) : UINT64_MAX;
    for (size_t i = 0; i < CANDIDATES_MAX; i++) {
        if (i >= all->len || !candidate_is_report(&all->items[i]))
            allowed &= ~(1ULL << i);
    }
    return allowed;
}

static bool beats(const struct candidates *all, size_t a, size_t b,
                  const struct metric_query *query)
{
    const struct line_candidate *first = &all->items[a];
    const struct line_candidate *second = &all->items[b];
    if (candidates_form_one_curve(all, a, b))
        return first->count > second->count || (first->count == second->count && a < b);
    return line_priority_break_tie(first, second, query) > 0;
}

/* Returns the candidates that no other beats. */
static uint64_t find_unbeaten(const struct candidates *all, uint64_t among,
                              const struct metric_query *query)
{
    uint64_t top = 0;
    struct line_priority best = { 0 };
    for (size_t i = 0; i < all->len; i++) {
        if (!set_has(among, i))
            continue;
        struct line_priority priority = line_priority_of(all, i, query);
        int order = top ? line_priority_compare(priority, best) : 1;
        best = order > 0 ? priority : best;
        top = order > 0 ? 1ULL << i : top | (uint64_t)(order == 0) << i;
    }
    uint64_t unbeaten = top;
    for (size_t i = 0; i < all->len; i++) {
        for (size_t k = 0; k < all->len && set_has(unbeaten, i); k++)
            unbeaten &= ~((uint64_t)(set_has(top, k) && beats(all, k, i, query)) << i);
    }
    return unbeaten ? unbeaten : top;
}

static size_t first_of(uint64_t set)
{
    return set ? (size_t)__builtin_ctzll(set) : NONE;
}

/* Returns the candidates that a person could not choose between, which is usually one. */
static uint64_t find_best(const struct candidates *all, uint64_t among,
                          const struct metric_query *query)
{
    uint64_t best = find_unbeaten(all, among, query);
    uint64_t rivals = 0;
    for (size_t i = 0; i < all->len; i++) {
        if (set_has(among, i) && line_priority_may_be_validation(all, i, first_of(best), query))
            rivals |= 1ULL << i;
    }
    return best | find_unbeaten(all, rivals, query);
}

static bool all_agree(const struct candidates *all, uint64_t set)
{
    for (size_t i = 0; i < all->len; i++) {
        if (set_has(set, i) && !candidates_agree(&all->items[first_of(set)], &all->items[i]))
            return false;
    }
    return true;
}

static bool selects(const struct candidates *all, const char *line, size_t index,
                    const struct metric_query *query)
{
    return *line && find_best(all, select_by_line(all, line), query) == 1ULL << index;
}

/* Returns a new string: a short `metric.line` that selects this candidate. */
static char *find_setting(const struct candidates *all, size_t index,
                          const struct metric_query *query)
{
    const struct line_candidate *candidate = &all->items[index];
    struct buf text = { 0 };
    if (selects(all, candidate->field->label, index, query))
        return xstrdup(candidate->field->label);
    add_description(candidate, &text);
    for (struct span rest = span_of_buf(&text), part; vocabulary_take_part(&rest, &part);) {
        AUTO_FREE char *word = xstrndup(part.at, span_len(part));
        if (!is_digit(*word) && selects(all, word, index, query)) {
            buf_free(&text);
            return STEAL(word);
        }
    }
    return buf_steal(&text);
}

static void list_ambiguous(const struct candidates *all, uint64_t set,
                           const struct metric_query *query, struct ambiguous_lines *out)
{
    for (size_t i = 0; i < all->len && out->samples.len < MAX_AMBIGUOUS_LINES; i++) {
        const struct line_kind *kind = all->items[i].kind;
        if (!set_has(set, i))
            continue;
        strlist_addf(&out->samples, "%s%s%s", kind->file, *kind->file ? ": " : "", kind->sample);
        strlist_push(&out->settings, find_setting(all, i, query));
    }
}

static bool has_related_curve(const struct candidates *all, size_t index)
{
    for (size_t i = 0; i < all->len; i++) {
        if (candidates_are_related(&all->items[index], &all->items[i]) &&
            !candidates_form_one_curve(all, index, i))
            return true;
    }
    return false;
}

/* True if a single line at the end lost only because it repeats a point of this candidate. */
static bool is_repeated_at_the_end(const struct candidates *all, size_t index)
{
    const struct line_candidate *curve = &all->items[index];
    for (const struct line_candidate *other = all->items; other < all->items + all->len; other++) {
        if (other->count == 1 && other->last_row > curve->last_row &&
            candidate_repeats_curve(other, curve))
            return true;
    }
    return false;
}

bool line_choice_make(const struct journal *journal, const struct metric_query *query,
                      struct line_choice *out, struct ambiguous_lines *ambiguous)
{
    AUTO(candidates_free) struct candidates all;
    candidates_list(journal, query, &all);
    candidates_add_statistics(journal, &all);
    uint64_t best = find_best(&all, find_allowed(&all, query), query);
    if (!best)
        return false;
    size_t index = first_of(best);
    const struct line_candidate *chosen = &all.items[index];
    struct line_priority priority = line_priority_of(&all, index, query);
    *out = (struct line_choice){
        .name = xstrdup(chosen->field->name),
        .label = xstrdup(chosen->field->label),
        .origin = chosen->kind->origin,
        .file = xstrdup(chosen->kind->file),
        .shape = xstrdup(chosen->kind->shape),
        .sample = xstrdup(chosen->kind->sample),
        .roles = chosen->field->roles,
        .counters = chosen->counters,
        .priority = priority,
        .is_provisional = line_priority_is_provisional(chosen, priority),
        .is_per_fold = chosen->is_per_fold,
        .has_step = chosen->has_step,
        .is_single = chosen->count == 1 && !(chosen->counters & WORD_EPOCH),
        .is_repeated = is_repeated_at_the_end(&all, index),
        .needs_shape = has_related_curve(&all, index),
        .is_tied = best != 1ULL << index,
    };
    if (ambiguous && !all_agree(&all, best))
        list_ambiguous(&all, best, query, ambiguous);
    return true;
}

static bool is_same_line(const struct line_choice *choice, const struct line_candidate *candidate)
{
    const struct line_kind *kind = candidate->kind;
    if (kind->origin != choice->origin || !text_equal(candidate->field->name, choice->name))
        return false;
    if (kind->origin == FROM_LOGGER || (candidate->field->form & VALUE_PATTERN))
        return true;
    if (kind->origin == FROM_NAMED_FILE)
        return (candidate->field->roles & WORD_SPLIT) == (choice->roles & WORD_SPLIT);
    return text_equal(kind->file, choice->file) && text_equal(kind->shape, choice->shape) &&
           (kind->origin != FROM_OUTPUT || candidate->field->roles == choice->roles ||
            strchr(kind->shape, LINE_KIND_WILDCARD));
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The shape can differ between trials by a word that is not a parameter value, such as the name of
 * a model's class. This is the looser match for such lines. */
static bool is_same_figure(const struct line_choice *choice, const struct line_candidate *candidate,
                           struct line_priority priority)
{
    unsigned distinguishing = WORD_SPLIT | WORD_MEAN | WORD_AUXILIARY;
    bool both_are_curves = choice->counters & candidate->counters & (WORD_EPOCH | WORD_STEP);
    return !choice->needs_shape && candidate->kind->origin == choice->origin &&
           text_equal(base_name(candidate->kind->file), base_name(choice->file)) &&
           (candidate->field->roles & distinguishing) == (choice->roles & distinguishing) &&
           priority.level == choice->priority.level &&
           (candidate->is_per_fold == choice->is_per_fold || both_are_curves);
}

static size_t find_chosen(const struct line_choice *choice, const struct candidates *all,
                          const struct metric_query *query)
{
    uint64_t allowed = find_allowed(all, query);
    uint64_t lines = 0;
    uint64_t labelled = 0;
    uint64_t figures = 0;
    for (size_t i = 0; i < all->len; i++) {
        const struct line_candidate *candidate = &all->items[i];
        lines |= (uint64_t)is_same_line(choice, candidate) << i;
        labelled |= (uint64_t)text_equal(candidate->field->label, choice->label) << i;
        figures |= (uint64_t)is_same_figure(choice, candidate, line_priority_of(all, i, query))
                   << i;
    }
    if (lines)
        return first_of(lines & labelled ? lines & labelled : lines);
    uint64_t best = find_best(all, figures & allowed, query);
    return all_agree(all, best) ? first_of(best) : NONE;
}

void line_choice_apply(const struct line_choice *choice, const struct journal *journal,
                       const struct metric_query *query, struct chosen_fields *out)
{
    free(out->items);
    *out = (struct chosen_fields){ xcalloc(journal->kind_count, sizeof(int)), journal->kind_count };
    for (size_t i = 0; i < out->len; i++) {
        const struct line_kind *kind = &journal->kinds[i].kind;
        bool is_stored = kind->origin == FROM_FORMAT_1 && kind->field_count > 0 &&
                         text_equal(kind->fields[0].name, query->name);
        out->items[i] = is_stored ? 0 : -1;
    }
    if (!choice->name)
        return;
    AUTO(candidates_free) struct candidates all;
    candidates_list(journal, query, &all);
    bool is_plain = all.len == 1 && is_same_line(choice, &all.items[0]);
    if (!is_plain)
        candidates_add_statistics(journal, &all);
    size_t chosen = is_plain ? 0 : find_chosen(choice, &all, query);
    for (size_t i = 0; i < all.member_count && chosen != NONE; i++) {
        const struct candidate_field *member = &all.members[i];
        if (candidates_form_one_curve(&all, chosen, member->candidate))
            out->items[member->kind] = (int)member->field;
    }
}

bool line_choice_equal(const struct line_choice *a, const struct line_choice *b)
{
    if (!a->name || !b->name)
        return !a->name && !b->name;
    return text_equal(a->name, b->name) && a->origin == b->origin && text_equal(a->file, b->file) &&
           text_equal(a->shape, b->shape) && text_equal(a->label, b->label) &&
           a->roles == b->roles && a->is_per_fold == b->is_per_fold;
}

void line_choice_code(struct codec *codec, struct line_choice *choice)
{
    if (!codec_has_more(codec, choice->name))
        return;
    char **texts[] = { &choice->name, &choice->label, &choice->file, &choice->shape,
                       &choice->sample };
    int *numbers[] = { &choice->priority.source, &choice->priority.level, &choice->priority.rank };
    bool *flags[] = { &choice->is_provisional, &choice->is_per_fold, &choice->has_step,
                      &choice->needs_shape,    &choice->is_tied,     &choice->is_single,
                      &choice->is_repeated };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        number_codec_text(codec, texts[i]);
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        *numbers[i] = (int)number_codec_count(codec, *numbers[i]);
    for (size_t i = 0; i < ARRAY_LEN(flags); i++)
        codec_bool(codec, flags[i]);
    choice->origin =
        (enum metric_origin)codec_choice(codec, (int)choice->origin, METRIC_ORIGIN_COUNT);
    choice->roles = (unsigned)number_codec_count(codec, choice->roles);
    choice->counters = (unsigned)number_codec_count(codec, choice->counters);
}

void line_choice_free(struct line_choice *choice)
{
    free(choice->name);
    free(choice->label);
    free(choice->file);
    free(choice->shape);
    free(choice->sample);
    *choice = (struct line_choice){ 0 };
}

void ambiguous_lines_free(struct ambiguous_lines *ambiguous)
{
    strlist_free(&ambiguous->samples);
    strlist_free(&ambiguous->settings);
}
