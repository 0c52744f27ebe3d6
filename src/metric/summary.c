#include "metric/summary.h"

#include <math.h>

#include "base/text.h"
#include "metric/parse/vocabulary.h"

/* A line with this many words beside its one value is a sentence. */
#define MIN_SENTENCE_WORDS 4U

/* As in "TPU available: False, using: 0 TPU cores", or the 4.5 of "Trainable params: 4.5 K". */
static bool is_in_sentence(const struct journal_kind *kind, const struct line_field *field)
{
    if (kind->count > 1 || kind->kind.field_count > 1)
        return false;
    double value = kind->last_values[0];
    size_t words = 0;
    struct span last = span_of("");
    for (struct span rest = span_of(kind->kind.words), part; vocabulary_take_part(&rest, &part);
         words++)
        last = part;
    if (field->is_in_prose && span_len(last) == 1)
        return true;
    return value == rint(value) && words >= MIN_SENTENCE_WORDS - field->is_in_prose;
}

static bool is_internal(const char *name)
{
    return text_equal(name, FIELD_WANDB_STEP) || text_equal(name, FIELD_WANDB_RUN) ||
           text_equal(name, FIELD_REPORT);
}

/* A word and a number with only a blank between them are a metric only if the line recurs or has
 * other values. */
static bool is_listed(const struct journal_kind *kind, const struct line_field *field)
{
    if (field->is_echo || (field->form & VALUE_UNNAMED) || is_internal(field->name))
        return false;
    if (!(field->form & VALUE_LOOSE))
        return !is_in_sentence(kind, field);
    return !field->is_in_prose && !field->counter && !field->is_qualified &&
           !vocabulary_role(span_of(field->name)) &&
           (kind->count > 1 || kind->kind.field_count > 1);
}

/* Returns a new object that maps each name to the WORD_SPLIT bits with which it occurs. */
static json_t *list_splits(const struct journal *journal)
{
    json_t *splits = json_object();
    for (size_t i = 0; i < journal->kind_count; i++) {
        const struct line_kind *kind = &journal->kinds[i].kind;
        for (size_t k = 0; k < kind->field_count; k++) {
            const struct line_field *field = &kind->fields[k];
            json_int_t split = field->roles & WORD_SPLIT;
            if (split && !field->counter && is_listed(&journal->kinds[i], field))
                json_object_set_new(splits, field->name,
                                    json_integer(json_get_int(splits, field->name) | split));
        }
    }
    return splits;
}

static void set(json_t *object, const char *name, double value)
{
    if (json_object_size(object) < SUMMARY_MAX_NAMES || json_object_get(object, name))
        json_object_set_new(object, name, json_finite(value));
}

static void add_values(json_t *object, const struct journal_kind *kind, const double *values,
                       const json_t *splits, bool keeps_bare_name)
{
    for (size_t i = 0; i < kind->kind.field_count; i++) {
        const struct line_field *field = &kind->kind.fields[i];
        if (!is_listed(kind, field))
            continue;
        bool is_shared = __builtin_popcountll((uint64_t)json_get_int(splits, field->name)) > 1;
        AUTO(buf_free) struct buf name = { 0 };
        if (keeps_bare_name || !is_shared)
            set(object, field->name, values[i]);
        if (is_shared) {
            name_match_add_full_name(&kind->kind, field, &name);
            set(object, buf_str(&name), values[i]);
        }
    }
}

struct ordered_kind {
    int64_t key;
    size_t index;
};

static int compare_kinds(const void *first, const void *second)
{
    const struct ordered_kind *a = first;
    const struct ordered_kind *b = second;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->index > b->index ? 1 : -1;
}

json_t *summary_last(const struct journal *journal)
{
    AUTO_JSON json_t *splits = list_splits(journal);
    AUTO_FREE struct ordered_kind *kinds = xcalloc(journal->kind_count, sizeof(*kinds));
    size_t count = 0;
    size_t fields = journal->field_count;
    json_t *last = json_object();
    for (size_t i = 0; i < journal->kind_count; i++) {
        const struct journal_kind *kind = &journal->kinds[i];
        if (fields > SUMMARY_MAX_NAMES && kind->count == 1 && i + 1 < journal->kind_count) {
            fields -= kind->kind.field_count;
            continue;
        }
        kinds[count++] =
            (struct ordered_kind){ kind->last_row - (kind->stream == 0 ? journal->end.number : 0),
                                   i };
        add_values(last, kind, kind->last_values, splits, true); /* This sets the names' order. */
    }
    qsort(kinds, count, sizeof(*kinds), compare_kinds);
    for (size_t i = 0; i < count && count > 1; i++) {
        const struct journal_kind *kind = &journal->kinds[kinds[i].index];
        add_values(last, kind, kind->last_values, splits, true);
    }
    return last;
}

/* One report, with what is needed to find the rows of the same epoch or step. */
struct report_context {
    const struct report *report;
    int64_t after_row;       /* the row of the previous report */
    int64_t next_row;        /* the row of the next report */
    bool is_unique_in_epoch; /* no other report has its epoch or step */
    int64_t count;           /* of the rows that the series has had */
};

static struct report_context find_context(const struct series *series, size_t index)
{
    const struct report *report = &series->reports[index];
    bool has_next = index + 1 < series->curve.len;
    return (struct report_context){
        .count = series->row_count,
        .report = report,
        .after_row = index > 0 ? report[-1].row : 0,
        .next_row = has_next ? report[1].row : INT64_MAX,
        .is_unique_in_epoch =
            (index > 0 || has_next) &&
            (index == 0 || script_progress_compare(&report[-1].progress, &report->progress)) &&
            (!has_next || script_progress_compare(&report[1].progress, &report->progress)),
    };
}

static bool belongs_to_report(const struct journal *journal,
                              const struct report_context *report_context,
                              const struct journal_row *row, int64_t ordinal)
{
    const struct journal_kind *kind = &journal->kinds[row->kind];
    const struct report *report = report_context->report;
    if (kind->count == report_context->count &&
        (kind->kept == kind->count || row->kind == report->kind))
        return ordinal == report->ordinal;
    if (kind->stream != journal->kinds[report->kind].stream ||
        row->number <= report_context->after_row || row->number >= report_context->next_row)
        return false;
    unsigned counters = line_kind_counters(&kind->kind);
    bool is_level = script_progress_compare(&row->progress, &report->progress) == 0;
    if (report_context->is_unique_in_epoch && ((counters & WORD_EPOCH) || kind->step_field >= 0))
        return is_level;

    /* A line with only a step inherits the epoch that was printed last, even if that is over. */
    if (report_context->is_unique_in_epoch && (counters & WORD_STEP) &&
        !isnan(report->progress.step))
        return row->progress.step == report->progress.step &&
               (is_level || row->number < report->row);
    return row->number <= report->row && (kind->count > 1 || report_context->after_row > 0);
}

json_t *summary_at(const struct journal *journal, const struct series *series, size_t index)
{
    AUTO_JSON json_t *splits = list_splits(journal);
    AUTO_FREE int64_t *ordinals = xcalloc(journal->kind_count, sizeof(*ordinals));
    struct report_context report_context = find_context(series, index);
    bool has_one_stream = __builtin_popcount(journal->end.active_streams) == 1;
    json_t *values = json_object();
    AUTO_JSON json_t *own = json_object();
    struct journal_cursor cursor = { 0 };
    for (struct journal_entry entry; journal_next(journal, &cursor, &entry);) {
        if (entry.type != ENTRY_ROW)
            continue;
        const struct journal_row *row = &entry.row;
        if (row->number >= report_context.next_row && has_one_stream)
            break;
        ordinals[row->kind] += 1 + row->dropped;
        if (row->number == report_context.report->row)
            add_values(own, &journal->kinds[row->kind], row->values, splits, false);
        else if (series->fields.items[row->kind] < 0 &&
                 belongs_to_report(journal, &report_context, row, ordinals[row->kind]))
            add_values(values, &journal->kinds[row->kind], row->values, splits, false);
    }
    json_object_update(values, own);
    return values;
}

bool summary_add_nearest(const struct journal *journal, const char *name, size_t limit,
                         struct buf *out)
{
    AUTO(strlist_free) struct strlist listed = { 0 };
    for (int min = 1; listed.len < limit;) {
        AUTO_FREE char *nearest = NULL;
        const char *sample = NULL;
        int best = min - 1;
        for (size_t i = 0; i < journal->kind_count; i++) {
            const struct line_kind *kind = &journal->kinds[i].kind;
            for (size_t k = 0; k < kind->field_count; k++) {
                AUTO(buf_free) struct buf full = { 0 };
                name_match_add_full_name(kind, &kind->fields[k], &full);
                bool is_metric = !kind->fields[k].is_echo && !is_internal(kind->fields[k].name);
                int similarity = !is_metric ? 0 : name_match_similarity(name, buf_str(&full));
                if (similarity <= best || strlist_has(&listed, buf_str(&full)))
                    continue;
                best = similarity;
                sample = kind->sample;
                xstrset(&nearest, buf_str(&full));
            }
        }
        if (!nearest)
            break;
        buf_addf(out, "%s%s in \"%s\"", listed.len ? ", or " : "", nearest, sample);
        strlist_add(&listed, nearest);
        min = MAX(min, best - 1);
    }
    return listed.len > 0;
}
