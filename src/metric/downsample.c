#include "metric/downsample.h"

#include <math.h>

#include "metric/name_match.h"

#define FEWEST_ROWS 8

/* Which rows stay, by their place among the journal's rows. */
struct selection {
    bool *stays;
    size_t next;
};

struct extreme {
    double value;
    size_t row;
};

/* The pass over one kind's rows. Widths are powers of two, so that a later pass keeps a part of
 * what an earlier one kept. */
struct pass {
    bool *stays;
    size_t field_count;
    int64_t narrow; /* the last of so many rows stays */
    int64_t wide;   /* and the extremes of so many */
    int64_t ordinal;
    int64_t spare_epochs;
    bool has_odd; /* a value that is not finite has stayed in this narrow stretch */
    size_t last;
    struct journal_row last_row;
    double last_position;
    struct extreme least[METRIC_MAX_PER_LINE];
    struct extreme greatest[METRIC_MAX_PER_LINE];
};

static int64_t width_for(int64_t count, int64_t stretches)
{
    int64_t width = 1;
    while (count / width > MAX(stretches, 1))
        width *= 2;
    return width;
}

static void end_wide_stretch(struct pass *pass)
{
    for (size_t i = 0; i < pass->field_count; i++) {
        pass->stays[pass->least[i].row] = pass->stays[pass->greatest[i].row] = true;
        pass->least[i].value = INFINITY;
        pass->greatest[i].value = -INFINITY;
    }
}

static void visit(struct pass *pass, const struct journal_row *row, double position, size_t index)
{
    int64_t before = pass->ordinal;
    pass->ordinal += 1 + row->dropped;
    bool ends_narrow = (before - 1) / pass->narrow != (pass->ordinal - 1) / pass->narrow;
    bool ends_epoch = islessgreater(row->progress.epoch, pass->last_row.progress.epoch) ||
                      position < pass->last_position;
    if (before == 0 || (before - 1) / pass->wide != (pass->ordinal - 1) / pass->wide)
        end_wide_stretch(pass);
    if (before > 0 && (ends_narrow || (ends_epoch && pass->spare_epochs-- > 0)))
        pass->stays[pass->last] = true;
    pass->has_odd = pass->has_odd && !ends_narrow;
    pass->stays[index] = before == 0;
    for (size_t i = 0; i < pass->field_count; i++) {
        double value = row->values[i];
        if (!isfinite(value)) {
            pass->stays[index] |= !pass->has_odd;
            pass->has_odd = true;
            continue;
        }
        if (value < pass->least[i].value)
            pass->least[i] = (struct extreme){ value, index };
        if (value > pass->greatest[i].value)
            pass->greatest[i] = (struct extreme){ value, index };
    }
    pass->last = index;
    pass->last_row = *row;
    pass->last_position = position;
}

/* A row that the next of its `metric.step` replaces would count again if only that one went. */
static void drop_replaced(const struct journal *journal, size_t kind, bool *stays)
{
    struct journal_cursor cursor = { 0 };
    struct script_progress before = { .named = NAN };
    size_t index = 0;
    size_t last = 0;
    for (struct journal_entry entry; journal_next(journal, &cursor, &entry);) {
        if (entry.type == ENTRY_ROW && entry.row.kind == kind) {
            if (entry.row.progress.named == before.named &&
                !progress_changes_fold(&before, &entry.row.progress))
                stays[last] = false;
            before = entry.row.progress;
            last = index;
        }
        index += entry.type == ENTRY_ROW;
    }
}

static void select_rows(const struct journal *journal, size_t kind, int64_t most, bool *stays)
{
    const struct journal_kind *own = &journal->kinds[kind];
    int64_t fields = (int64_t)MAX(own->kind.field_count, 1);
    struct pass pass = {
        .stays = stays,
        .field_count = own->kind.field_count,
        .narrow = width_for(own->count, most / 3),
        .wide = width_for(own->count, most / 6 / fields),
        .spare_epochs = most / 4,
    };
    struct journal_cursor cursor = { 0 };
    size_t index = 0;
    int64_t replaced = 0;
    drop_replaced(journal, kind, stays);
    for (struct journal_entry entry; journal_next(journal, &cursor, &entry);) {
        if (entry.type == ENTRY_ROW && entry.row.kind == kind) {
            entry.row.dropped += replaced;
            replaced = stays[index] ? 0 : entry.row.dropped + 1;
            if (stays[index])
                visit(&pass, &entry.row, journal_value_of_form(journal, &entry.row, VALUE_POSITION),
                      index);
        }
        index += entry.type == ENTRY_ROW;
    }
    end_wide_stretch(&pass);
    stays[pass.last] = true;
}

static bool has_counter(const struct journal_kind *kind)
{
    for (size_t i = 0; i < kind->kind.field_count; i++) {
        if (kind->kind.fields[i].counter)
            return true;
    }
    return kind->step_field >= 0;
}

/* A row with no counter of its own has its step from the last row that had one. */
static void select_counters(const struct journal *journal, bool *stays)
{
    size_t counted[JOURNAL_STREAMS] = { 0 };
    struct journal_cursor cursor = { 0 };
    size_t index = 0;
    for (struct journal_entry entry; journal_next(journal, &cursor, &entry);) {
        if (entry.type != ENTRY_ROW)
            continue;
        const struct journal_kind *kind = &journal->kinds[entry.row.kind];
        if (has_counter(kind))
            counted[kind->stream] = index;
        stays[counted[kind->stream]] |= stays[index++];
    }
}

static bool is_selected(void *context, const struct journal_entry *entry)
{
    struct selection *selection = context;
    return entry->type != ENTRY_ROW || selection->stays[selection->next++];
}

static size_t count_row_bytes(const struct journal *journal, int64_t most)
{
    size_t bytes = 0;
    for (size_t i = 0; i < journal->kind_count; i++) {
        const struct journal_kind *kind = &journal->kinds[i];
        bytes += kind->bytes * (size_t)MIN(kind->kept, most) / (size_t)MAX(kind->kept, 1);
    }
    return bytes;
}

static void thin_rows(struct journal *journal)
{
    int64_t most = DOWNSAMPLE_MAX_ROWS / 2;
    while (most > FEWEST_ROWS && count_row_bytes(journal, most) > DOWNSAMPLE_MAX_BYTES / 3)
        most /= 2;
    AUTO_FREE bool *stays = memset(xmalloc(journal->bytes.len), true, journal->bytes.len);
    for (size_t i = 0; i < journal->kind_count; i++) {
        if (journal->kinds[i].kept > most)
            select_rows(journal, i, most, stays);
    }
    select_counters(journal, stays);
    journal_filter(journal, is_selected, &(struct selection){ .stays = stays });
}

struct ranked_kind {
    size_t index;
    bool has_metric;
    int64_t count;
};

/* The first is the most worth keeping. */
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

static bool is_of_a_selected_kind(void *stays, const struct journal_entry *entry)
{
    return entry->type != ENTRY_ROW || ((const bool *)stays)[entry->row.kind];
}

static void thin_kinds(struct journal *journal, const char *metric)
{
    size_t count = journal->kind_count;
    AUTO_FREE struct ranked_kind *ranked = xcalloc(count, sizeof(*ranked));
    AUTO_FREE bool *stays = xcalloc(count, sizeof(*stays));
    for (size_t i = 0; i < count; i++) {
        const struct journal_kind *kind = &journal->kinds[i];
        ranked[i] =
            (struct ranked_kind){ i, metric && name_match_is_in(&kind->kind, metric), kind->count };
    }
    qsort(ranked, count, sizeof(*ranked), compare_kinds);
    size_t fields = 0;
    for (size_t i = 0; i < MIN(count, DOWNSAMPLE_MAX_KINDS / 2); i++) {
        fields += journal->kinds[ranked[i].index].kind.field_count;
        stays[ranked[i].index] = fields <= DOWNSAMPLE_MAX_FIELDS / 2;
    }
    stays[count - 1] = true;
    journal_filter(journal, is_of_a_selected_kind, stays);
}

bool downsample_apply(struct journal *journal, size_t kind, const char *metric)
{
    if (journal->kind_count > DOWNSAMPLE_MAX_KINDS || journal->field_count > DOWNSAMPLE_MAX_FIELDS)
        thin_kinds(journal, metric);
    else if (journal->kinds[kind].kept > DOWNSAMPLE_MAX_ROWS ||
             (journal->bytes.len > DOWNSAMPLE_MAX_BYTES &&
              count_row_bytes(journal, DOWNSAMPLE_MAX_ROWS) > DOWNSAMPLE_MAX_BYTES))
        thin_rows(journal);
    else
        return false;
    return true;
}
