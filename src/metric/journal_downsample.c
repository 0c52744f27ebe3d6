#include "metric/journal_downsample.h"

#include <math.h>

#include "metric/name_match.h"

#define MIN_ROWS 8

/* Which rows are kept, by their index in the journal. */
struct selection {
    bool *kept;
    size_t next;
};

struct extreme {
    double value;
    size_t row;
};

/* Selects among the rows of one kind. Window widths are powers of two, so that downsampling again
 * keeps a subset of the same rows. */
struct row_filter {
    bool *kept;
    size_t field_count;
    int64_t narrow; /* the last row of each window of this width is kept */
    int64_t wide;   /* the extremes of each window of this width are kept */
    int64_t ordinal;
    int64_t epoch_ends_left;
    bool has_nonfinite; /* this narrow window has kept a value that is not finite */
    size_t last;
    struct journal_row last_row;
    double last_position;
    struct extreme min[METRIC_MAX_PER_LINE];
    struct extreme max[METRIC_MAX_PER_LINE];
    bool field_has_nonfinite[METRIC_MAX_PER_LINE]; /* the same for each field, in the wide window */
};

static int64_t width_for(int64_t count, int64_t stretches)
{
    int64_t width = 1;
    while (count / width > MAX(stretches, 1))
        width *= 2;
    return width;
}

static void end_wide_window(struct row_filter *row_filter)
{
    for (size_t i = 0; i < row_filter->field_count; i++) {
        row_filter->kept[row_filter->min[i].row] = row_filter->kept[row_filter->max[i].row] = true;
        row_filter->min[i].value = INFINITY;
        row_filter->max[i].value = -INFINITY;
        row_filter->field_has_nonfinite[i] = false;
    }
}

static void select_row(struct row_filter *row_filter, const struct journal_row *row,
                       double position, size_t index)
{
    int64_t before = row_filter->ordinal;
    row_filter->ordinal += 1 + row->dropped;
    bool ends_narrow =
        (before - 1) / row_filter->narrow != (row_filter->ordinal - 1) / row_filter->narrow;
    bool ends_epoch = islessgreater(row->progress.epoch, row_filter->last_row.progress.epoch) ||
                      position < row_filter->last_position;
    if (before == 0 ||
        (before - 1) / row_filter->wide != (row_filter->ordinal - 1) / row_filter->wide)
        end_wide_window(row_filter);
    if (before > 0 && (ends_narrow || (ends_epoch && row_filter->epoch_ends_left-- > 0)))
        row_filter->kept[row_filter->last] = true;
    row_filter->has_nonfinite = row_filter->has_nonfinite && !ends_narrow;
    row_filter->kept[index] = before == 0;
    for (size_t i = 0; i < row_filter->field_count; i++) {
        double value = row->values[i];
        if (!isfinite(value)) {
            row_filter->kept[index] |=
                !row_filter->has_nonfinite || !row_filter->field_has_nonfinite[i];
            row_filter->has_nonfinite = row_filter->field_has_nonfinite[i] = true;
            continue;
        }
        if (value < row_filter->min[i].value)
            row_filter->min[i] = (struct extreme){ value, index };
        if (value > row_filter->max[i].value)
            row_filter->max[i] = (struct extreme){ value, index };
    }
    row_filter->last = index;
    row_filter->last_row = *row;
    row_filter->last_position = position;
}

/* Drops each row that a later one with the same `metric.step` replaces. Otherwise it would count
 * again if the later row were dropped. */
static void drop_replaced(const struct journal *journal, size_t kind, bool *kept)
{
    struct journal_cursor cursor = { 0 };
    struct script_progress before = { .named_step = NAN };
    size_t index = 0;
    size_t last = 0;
    for (struct journal_entry entry; journal_next(journal, &cursor, &entry);) {
        if (entry.type == ENTRY_ROW && entry.row.kind == kind) {
            if (entry.row.progress.named_step == before.named_step &&
                !script_progress_changes_fold(&before, &entry.row.progress))
                kept[last] = false;
            before = entry.row.progress;
            last = index;
        }
        index += entry.type == ENTRY_ROW;
    }
}

static void select_rows(const struct journal *journal, size_t kind, int64_t limit, bool *kept)
{
    const struct journal_kind *own = &journal->kinds[kind];
    int64_t fields = (int64_t)MAX(own->kind.field_count, 1);
    struct row_filter row_filter = {
        .kept = kept,
        .field_count = own->kind.field_count,
        .narrow = width_for(own->count, limit / 3),
        .wide = width_for(own->count, limit / 6 / fields),
        .epoch_ends_left = limit / 4,
    };
    struct journal_cursor cursor = { 0 };
    size_t index = 0;
    int64_t replaced = 0;
    drop_replaced(journal, kind, kept);
    for (struct journal_entry entry; journal_next(journal, &cursor, &entry);) {
        if (entry.type == ENTRY_ROW && entry.row.kind == kind) {
            entry.row.dropped += replaced;
            replaced = kept[index] ? 0 : entry.row.dropped + 1;
            if (kept[index])
                select_row(&row_filter, &entry.row,
                           journal_value_of_form(journal, &entry.row, VALUE_POSITION), index);
        }
        index += entry.type == ENTRY_ROW;
    }
    end_wide_window(&row_filter);
    kept[row_filter.last] = true;
}

/* A row without a counter takes its step from the last row with one, so that row is kept too. */
static void select_counters(const struct journal *journal, bool *kept)
{
    size_t counted[JOURNAL_STREAMS] = { 0 };
    struct journal_cursor cursor = { 0 };
    size_t index = 0;
    for (struct journal_entry entry; journal_next(journal, &cursor, &entry);) {
        if (entry.type != ENTRY_ROW)
            continue;
        const struct journal_kind *kind = &journal->kinds[entry.row.kind];
        if (line_kind_counters(&kind->kind) || kind->step_field >= 0)
            counted[kind->stream] = index;
        kept[counted[kind->stream]] |= kept[index++];
    }
}

static bool is_selected(void *context, const struct journal_entry *entry)
{
    struct selection *selection = context;
    return entry->type != ENTRY_ROW || selection->kept[selection->next++];
}

static size_t count_row_bytes(const struct journal *journal, int64_t limit)
{
    size_t bytes = 0;
    for (size_t i = 0; i < journal->kind_count; i++) {
        const struct journal_kind *kind = &journal->kinds[i];
        bytes += kind->bytes * (size_t)MIN(kind->kept, limit) / (size_t)MAX(kind->kept, 1);
    }
    return bytes;
}

static void thin_rows(struct journal *journal)
{
    int64_t limit = DOWNSAMPLE_MAX_ROWS / 2;
    while (limit > MIN_ROWS && count_row_bytes(journal, limit) > DOWNSAMPLE_MAX_BYTES / 3)
        limit /= 2;
    AUTO_FREE bool *kept = memset(xmalloc(journal->bytes.len), true, journal->bytes.len);
    for (size_t i = 0; i < journal->kind_count; i++) {
        if (journal->kinds[i].kept > limit)
            select_rows(journal, i, limit, kept);
    }
    select_counters(journal, kept);
    journal_filter(journal, is_selected, &(struct selection){ .kept = kept });
}

struct ranked_kind {
    size_t index;
    bool has_metric;
    int64_t count;
};

/* Sorts the kinds that are most worth keeping first. */
static int compare_kinds(const void *first, const void *second)
{
    const struct ranked_kind *a = first;
    const struct ranked_kind *b = second;
    if (a->has_metric != b->has_metric)
        return a->has_metric ? -1 : 1;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return a->index > b->index ? -1 : 1;
}

static bool is_of_a_selected_kind(void *kept, const struct journal_entry *entry)
{
    return entry->type != ENTRY_ROW || ((const bool *)kept)[entry->row.kind];
}

static bool has_any(const struct line_kind *kind, const struct strlist *metrics)
{
    for (size_t i = 0; i < metrics->len; i++)
        if (name_match_any_field(kind, metrics->items[i]))
            return true;
    return false;
}

static void thin_kinds(struct journal *journal, const struct strlist *metrics)
{
    size_t count = journal->kind_count;
    AUTO_FREE struct ranked_kind *ranked = xcalloc(count, sizeof(*ranked));
    AUTO_FREE bool *kept = xcalloc(count, sizeof(*kept));
    for (size_t i = 0; i < count; i++) {
        const struct journal_kind *kind = &journal->kinds[i];
        ranked[i] = (struct ranked_kind){ i, has_any(&kind->kind, metrics), kind->count };
    }
    qsort(ranked, count, sizeof(*ranked), compare_kinds);
    size_t fields = 0;
    for (size_t i = 0; i < MIN(count, DOWNSAMPLE_MAX_KINDS / 2); i++) {
        fields += journal->kinds[ranked[i].index].kind.field_count;
        kept[ranked[i].index] = fields <= DOWNSAMPLE_MAX_FIELDS / 2;
    }
    kept[count - 1] = true;
    journal_filter(journal, is_of_a_selected_kind, kept);
}

bool downsample_journal(struct journal *journal, size_t kind, const struct strlist *metrics)
{
    if (journal->kind_count > DOWNSAMPLE_MAX_KINDS || journal->field_count > DOWNSAMPLE_MAX_FIELDS)
        thin_kinds(journal, metrics);
    else if (journal->kinds[kind].kept > DOWNSAMPLE_MAX_ROWS ||
             (journal->bytes.len > DOWNSAMPLE_MAX_BYTES &&
              count_row_bytes(journal, DOWNSAMPLE_MAX_ROWS) > DOWNSAMPLE_MAX_BYTES))
        thin_rows(journal);
    else
        return false;
    return true;
}
